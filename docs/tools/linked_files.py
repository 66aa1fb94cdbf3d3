"""A link to a file or a folder of the repository leads to a page that shows it, as on GitHub."""

from html import escape
from pathlib import Path

from docutils import nodes
from sphinx import addnodes

_LANGUAGES = {".py": "python", ".yaml": "yaml", ".toml": "toml"}
_linked: set[Path] = set()  # `make docs` reads every page afresh, so none is missed.


def _page(app, path):
    return f"files/{path.relative_to(app.srcdir).as_posix().replace('.', '_')}"


def _is_text(path):
    return path.is_file() and b"\0" not in path.read_bytes()[:1024]


def _relink(app, doctree):
    docname = app.env.docname
    for kind in (addnodes.download_reference, addnodes.pending_xref):
        for link in list(doctree.findall(kind)):
            if link.get("reftype") != "myst" or link.get("refdomain") == "doc":
                continue
            path = Path(app.env.relfn2path(link["reftarget"], docname)[1]).resolve()
            if path.is_relative_to(app.srcdir) and (path.is_dir() or _is_text(path)):
                _linked.add(path)
                address = app.builder.get_relative_uri(docname, _page(app, path))
                link.replace_self(nodes.reference("", "", *link[0].children, refuri=address))


def _pages(app):
    listed = {
        folder: [
            file
            for file in sorted(folder.rglob("[!.]*"))
            if file.suffix in _LANGUAGES and _is_text(file)
        ]
        for folder in _linked
        if folder.is_dir()
    }
    for path in sorted(_linked.union(*listed.values())):
        if path in listed:
            body = "".join(
                f'<li><a href="{app.builder.get_relative_uri(_page(app, path), _page(app, file))}">'
                f"{escape(file.relative_to(path).as_posix())}</a></li>"
                for file in listed[path]
            )
            body = f"<ul>{body}</ul>"
        else:
            language = _LANGUAGES.get(path.suffix, "none")
            body = app.builder.highlighter.highlight_block(path.read_text("utf-8"), language)
        title = escape(path.relative_to(app.srcdir).as_posix())
        yield _page(app, path), {"title": title, "body": f"<h1>{title}</h1>{body}"}, "page.html"


def setup(app):
    app.connect("doctree-read", _relink, priority=400)  # before Sphinx collects downloads
    app.connect("html-collect-pages", _pages)
