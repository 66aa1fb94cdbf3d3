"""Writes keys.md from the files in conf/.

The comment on a key's line is its meaning. The comment at the top of a file describes that choice,
and one on a line of its own introduces the keys below it. Each key has an anchor where it first
stands, such as ``#data-horizon``, and in the site this module lets other pages link to it.
"""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import yaml
from docutils import nodes
from sphinx import addnodes

DOCS = Path(__file__).resolve().parents[1]
CONF = DOCS.parent / "conf"

_INTRODUCTION = """\
<!-- `make reference` writes this page from the comments in conf/. -->

# Config keys

The `canet` command takes its settings as `key=value`, such as `level=0.9` or `model.shape=even`.
Put a list in quotes, as in `'data.drop=[id,notes]'`, so that the shell leaves it alone. Each key is
shown here with its default, and one without a default is `null`, which means that it is not set.

Some keys choose a file in [`conf/`](../conf), which brings further keys: `data=table` brings
`data.path` and the rest. To see the keys in force without running anything, add `--cfg job`.
"""
_GROUPS = {
    "data": "Data sets",
    "model": "Models",
    "assessor": "Assessors",
    "trainer": "Trainers",
    "logger": "Loggers",
    "experiment": "Experiments",
    "hydra/launcher": "Launchers",
}
_BUILT_IN = "canet.data.sets.catalog.load_dataset"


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


def anchor(name):
    return name.replace(".", "-")


def anchors(page):
    return re.findall(r'<a id="(.+?)">', page)


def _entry(key, default=True):
    label = f"{key.name}={key.default}" if default and key.default != "null" else key.name
    return f'- <a id="{anchor(key.name)}"></a>**`{label}`**: {key.meaning}'


def _key_lists(keys):
    starts = [at for at, key in enumerate(keys) if at == 0 or key.introduction]
    for start, end in itertools.pairwise([*starts, len(keys)]):
        yield keys[start].introduction
        yield "\n".join(_entry(key) for key in keys[start:end])


def _link(title):
    anchor = "".join(c for c in title.lower().replace(" ", "-") if c.isalnum() or c in "-_")
    return f"[{title[0].lower()}{title[1:]}](#{anchor})"


def _section(choice):
    about, folder = choice.about, CONF / choice.group
    files = [path for base in choice.bases if (path := folder / f"{base}.yaml").exists()]
    if bases := [Choice(path, choice.group) for path in files]:
        about += f" See also {' and '.join(_link(base.title) for base in bases)}."
    own = [key for key in choice.keys if not key.meaning.startswith("As for ")]
    return [f"### {choice.title}", about, *_key_lists(own)]


def _shared_section(choices):
    """For choices that differ only in their values. An experiment's grid stays in its file."""
    keys = {}
    for choice in choices:
        for key in choice.keys:
            if not key.name.startswith("hydra."):
                keys.setdefault(key.name, key)
    files = (f"- [{c.title}](../conf/{c.group}/{c.name}.yaml): {c.about}" for c in choices)
    entries = (_entry(key, default=False) for key in keys.values())
    return ["\n".join(files), "Their files set these keys.", "\n".join(entries)]


def _first_anchors_only(text):
    def keep_if_first(found):
        return found[0] if text.index(found[0]) == found.start() else ""

    return re.sub(r'<a id=".+?"></a>', keep_if_first, text)


def page():
    top = Choice(CONF / "config.yaml")
    parts = [_INTRODUCTION.strip(), "## General keys", *_key_lists(top.keys)]
    for group, heading in _GROUPS.items():
        parts.append(f"## {heading}")
        choices = [Choice(path, group) for path in (CONF / group).rglob("*.yaml")]
        # What most people need comes first.
        choices.sort(key=lambda c: (c.name not in ("table", "default"), c.is_part, c.name))
        if group == "experiment":
            parts += _shared_section(choices)
            continue
        for choice in choices:
            if choice.target != _BUILT_IN:
                parts += _section(choice)
        if built_in := [choice for choice in choices if choice.target == _BUILT_IN]:
            parts += ["### Built-in sets", *_shared_section(built_in)]
    return _first_anchors_only("\n\n".join(filter(None, parts)) + "\n")


def _link_to_keys(app, doctree):
    """MyST knows only the anchors of headings. It still reports those that are not keys either."""
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link.get("reftarget") != "docs/keys":
            continue
        if link["reftargetid"] in anchors((app.srcdir / "docs/keys.md").read_text("utf-8")):
            address = app.builder.get_relative_uri(app.env.docname, "docs/keys")
            address += f"#{link['reftargetid']}"
            link.replace_self(nodes.reference("", "", *link[0].children, refuri=address))


def setup(app):
    app.connect("doctree-read", _link_to_keys)


if __name__ == "__main__":
    (DOCS / "keys.md").write_text(page(), "utf-8")
