"""task=examples: write the simulated tables that the README and the tutorials use."""

from pathlib import Path

from canet.data.sets.examples import example_tables
from canet.errors import CaNetError
from canet.saving.files import replacing

_LABEL = "These tables are simulated by CaNet. No row describes a real house or store."


def write_examples(folder: Path) -> list[str]:
    """Returns lines to show. A file that the user has changed is never replaced."""
    tables = example_tables()
    lines = [f"{name}: {len(table):,} rows; {holds}" for name, (holds, table) in tables.items()]
    files = {
        name: table.to_csv(index=False, lineterminator="\n") for name, (_, table) in tables.items()
    }
    files["README.txt"] = "\n".join([_LABEL, "", *lines, ""])
    contents = {folder / name: text.encode() for name, text in files.items()}
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise CaNetError(f"{path} exists and differs; choose another folder with output=FOLDER")
    for path, content in contents.items():
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return [_LABEL, *(f"Wrote {folder / line}" for line in lines)]
