"""The command, for fixtures whose run several tests read."""

import sys

import pytest

from canet.cli.main import main


def run_in(folder, *words):
    """Returns the exit status."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "argv", ["canet", *words])
        try:
            main()
        except SystemExit as stop:
            return stop.code
    return 0
