"""The `canet` command, for a checkout."""

from canet.cli.main import main

if __name__ == "__main__":
    main()
