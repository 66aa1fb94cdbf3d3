"""The sidebar follows the headings and lists of index.md, which stays plain Markdown."""

import re


def _add_toctrees(app, docname, source):
    if docname != app.config.root_doc:
        return
    for section in re.split(r"^## ", source[0], flags=re.M)[1:]:
        pages = re.findall(r"^- \[(.+?)\]\((\S+?)\.md\)", section, re.M)
        entries = "".join(f"{title} <{page}>\n" for title, page in pages)
        caption = section.partition("\n")[0]
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"


def setup(app):
    app.connect("source-read", _add_toctrees)
