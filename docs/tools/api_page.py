"""The API reference. As a script it writes api.md, and in the site it adds the whole docstrings."""

import inspect
import pkgutil
from functools import cached_property
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]

# Each section's public names, with the members that users call, in the order of their use.
SECTIONS = {
    "Models": {
        "CaNetRegressor": "fit predict predict_interval predict_quantiles predict_probability "
        "predict_coverage predict_totals sample future_rows explain monitor update describe save "
        "validation_",
        "DeepCaNet": "",
        "CoverageAssessor": "fit predict describe save level",
        "load": "",
    },
    "Scores": {"score": "", "interval_scorer": ""},
    "Errors": {"CaNetError": "", "CaNetWarning": ""},
    "Parts for PyTorch and Lightning": {
        "IntervalHead": "",
        "CoverageHead": "loss",
        "CaNetLoss": "",
        "CaNetModule": "",
        "CaNetDataModule": "from_dataset",
    },
    "Metrics for torchmetrics": {
        "CoverageProbability": "",
        "IntervalWidth": "",
        "AverageCoverage": "",
        "CoverageECE": "",
    },
    "Your own data and methods": {
        "Dataset": "",
        "IntervalMethod": "",
        "Intervals": "",
    },
}

_INTRODUCTION = """\
<!-- `make reference` writes this page from the docstrings. -->

# Python API

These are the public names, which will keep working. All else under `canet.*.*` is private, and so
is any method that CaNet adds for its own use. The methods that a class owes to scikit-learn,
Lightning or torchmetrics work as those libraries describe. [Python](python.md) has examples.
"""
_IN_REPOSITORY = """
Each name links to its source. For its arguments and what it returns, call `help` on it, or read
this page in the site that `make docs` builds.
"""


def find(name):
    """What ``canet.NAME`` is, or the function behind it if that is a property."""
    found = pkgutil.resolve_name(f"canet.{name}")
    if isinstance(found, cached_property):
        return found.func
    return found.fget if isinstance(found, property) else found


def _entry(label, name):
    """A link to the source, and the first line of the docstring if there is one."""
    found = find(name)
    link = f"[`{label}`](../src/{found.__module__.replace('.', '/')}.py)"
    summary = (found.__doc__ or "").partition("\n")[0].replace("``", "`")
    return f"{link}: {summary}" if summary else link


def page():
    """A line for each name and member."""
    text = _INTRODUCTION + _IN_REPOSITORY
    for title, names in SECTIONS.items():
        text += f"\n## {title}\n\n"
        for name, members in names.items():
            text += f"- {_entry(f'canet.{name}', name)}\n"
            for member in members.split():
                text += f"  - {_entry(member, f'{name}.{member}')}\n"
    return text


def _directives(name, members):
    found = find(name)
    kind = "class" if inspect.isclass(found) else "function"
    kind = "exception" if kind == "class" and issubclass(found, Exception) else kind
    text = f".. auto{kind}:: canet.{name}\n\n"
    for member in members.split():
        kind = "method" if callable(getattr(found, member)) else "property"
        text += f"   .. auto{kind}:: {member}\n"
    return text


def _with_docstrings(app, docname, source):
    if docname == "docs/api":
        source[0] = _INTRODUCTION
        for title, names in SECTIONS.items():
            directives = "\n".join(_directives(*each) for each in names.items())
            source[0] += f"\n## {title}\n\n```{{eval-rst}}\n{directives}```\n"


def setup(app):
    app.connect("source-read", _with_docstrings)


if __name__ == "__main__":
    (DOCS / "api.md").write_text(page(), "utf-8")
