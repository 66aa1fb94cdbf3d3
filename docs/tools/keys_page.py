"""Writes keys.md from the files in conf/.

The comment on a key's line is its meaning. The comment at the top of a file describes that choice,
and one on a line of its own introduces the keys below it.
"""

import itertools
from dataclasses import dataclass
from pathlib import Path

import yaml

DOCS = Path(__file__).resolve().parents[1]
CONF = DOCS.parent / "conf"

_INTRODUCTION = """\
<!-- `make reference` writes this page from the comments in conf/. -->

# Config keys

The `canet` command takes its settings as `key=value`, such as `level=0.9` or `model.shape=even`.
Put a list in quotes, as in `'data.drop=[id,notes]'`, so that the shell leaves it alone. A default
of `null` means that the key is not set; where CaNet then chooses a value, the meaning says which.

Some keys choose a whole set of further keys: `data=table` brings `data.path`, `data.target` and the
rest. Each such choice is a file in [`conf/`](../conf), whose `_target_` names the class or function
that gets the keys. It can also name [your own](research.md). To see the keys in force without
running anything, add `--cfg job` to a command.
"""
_GROUPS = {
    "data": "Data",
    "model": "Models",
    "assessor": "Assessors",
    "trainer": "Trainers",
    "logger": "Loggers",
    "experiment": "Experiments",
    "hydra/launcher": "Launchers",
}
# Choices that differ only in their values share a section, by their ``_target_`` or their group.
_SHARED = {"canet.data.sets.catalog.load_dataset": "Built-in sets", "experiment": ""}


@dataclass(frozen=True)
class Key:
    name: str
    default: str
    meaning: str
    introduction: str


class Choice:
    """One YAML file."""

    def __init__(self, path, group=""):
        text = path.read_text("utf-8")
        self.lines, self.group, self.name = text.splitlines(), group, path.stem
        self.is_part = path.parent.name == "parts"
        content = yaml.safe_load(text)
        self.target = content.get("_target_")
        self.bases = [b for b in content.get("defaults", []) if isinstance(b, str)]
        header = itertools.takewhile(lambda line: line.startswith("#"), self.lines)
        self.about = " ".join(line[2:] for line in header if not line.startswith("# @"))
        prefix = "" if group in ("", "experiment") else group.replace("/", ".") + "."
        first = {}  # A key can stand in the list of defaults, and again below it.
        for key in self._keys(yaml.compose(text), prefix):
            first.setdefault(key.name, key)
        self.keys = list(first.values())

    def _keys(self, mapping, prefix, introduction=""):
        for key, value in mapping.value:
            line = key.start_mark.line
            if self.lines[line - 1].startswith("# ") and "" in self.lines[:line]:
                introduction = self.lines[line - 1][2:]
            if key.value == "defaults":
                for entry in value.value:
                    if isinstance(entry, yaml.MappingNode):
                        yield from self._keys(entry, prefix)
            elif isinstance(value, yaml.MappingNode) and not value.flow_style:
                yield from self._keys(value, f"{prefix}{key.value}.", introduction)
            elif not key.value.startswith("override ") and value.value != self.target:
                start, end = value.start_mark.column, value.end_mark.column
                default, meaning = self.lines[line][start:end], self.lines[line][end:].strip(" #")
                yield Key(prefix + key.value, default, meaning, introduction)
            introduction = ""

    @property
    def title(self):
        return f"Shared keys ({self.name})" if self.is_part else f"`{self.group}={self.name}`"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _key_tables(keys):
    starts = [at for at, key in enumerate(keys) if at == 0 or key.introduction]
    for start, end in itertools.pairwise([*starts, len(keys)]):
        yield keys[start].introduction
        rows = [[f"`{key.name}`", f"`{key.default}`", key.meaning] for key in keys[start:end]]
        yield _table(["Key", "Default", "Meaning"], rows)


def _link(title):
    anchor = "".join(c for c in title.lower().replace(" ", "-") if c.isalnum() or c in "-_")
    return f"[{title[0].lower()}{title[1:]}](#{anchor})"


def _section(choice):
    sentences, folder = [choice.about], CONF / choice.group
    files = [path for base in choice.bases if (path := folder / f"{base}.yaml").exists()]
    if bases := [Choice(path, choice.group) for path in files]:
        links = (("the " if b.is_part else "the keys of ") + _link(b.title) for b in bases)
        own = ", with these added or changed" if choice.keys else ""
        sentences.append(f"It has {' and '.join(links)}{own}.")
    if choice.target:
        sentences.append(f"Its `_target_` is `{choice.target}`.")
    return [f"### {choice.title}", " ".join(sentences), *_key_tables(choice.keys)]


def _shared_section(title, choices):
    meanings = dict.fromkeys((key.name, key.meaning) for each in choices for key in each.keys)
    values = [{(key.name, key.default) for key in each.keys} for each in choices]
    common = dict(set.intersection(*values))
    keys = [
        [f"`{name}`", f"`{common[name]}`" if name in common else "See below", meaning]
        for name, meaning in meanings
    ]
    rows = []
    for each in choices:
        own = (f"`{key.name}: {key.default}`" for key in each.keys if key.name not in common)
        rows.append([each.title, each.about, ", ".join(own)])
    target = choices[0].target
    return [
        title and f"### {title}",
        target and f"Their `_target_` is `{target}`.",
        _table(["Key", "Default", "Meaning"], keys),
        _table(["Choice", "What it is", "Its defaults"], rows),
    ]


def page():
    top = Choice(CONF / "config.yaml")
    parts = [_INTRODUCTION.strip(), "## General keys", *_key_tables(top.keys)]
    for group, heading in _GROUPS.items():
        parts.append(f"## {heading}")
        choices = [Choice(path, group) for path in (CONF / group).rglob("*.yaml")]
        # What most people need comes first.
        choices.sort(key=lambda c: (c.name not in ("table", "default"), c.is_part, c.name))
        shared = {}
        for choice in choices:
            if (title := _SHARED.get(choice.target or group)) is None:
                parts += _section(choice)
            else:
                shared.setdefault(title, []).append(choice)
        for title, together in shared.items():
            parts += _shared_section(title, together)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    (DOCS / "keys.md").write_text(page(), "utf-8")
