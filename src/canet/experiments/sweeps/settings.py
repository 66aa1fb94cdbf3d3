"""In what a sweep's jobs differ, whether it was typed or not."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from canet.experiments.folder.provenance import flat_settings
from canet.experiments.folder.record import Record, fingerprint

_NOT_SETTINGS = ("data.paper.", "logger.", "progress", "checkpoint_seconds", "jobs_per_gpu")


class Settings(NamedTuple):
    table: pd.DataFrame  # text, by job folder
    keys: list[str]  # those typed, and those that tell apart jobs of one model on one data set
    implied: list[str]  # those that differ only because the model or the data set does


def job_settings(records: dict[Path, Record], runs: dict[Path, dict[str, Any]]) -> Settings:
    """``runs`` holds each job's ``run.json``, which is empty if it has none."""
    typed = sorted({key for record in records.values() for key in record.overrides})
    lines = {
        job: _configured(job, record) | _untyped_choices(job, record, typed) | record.overrides
        for job, record in records.items()
    }
    table = pd.DataFrame.from_dict(lines, orient="index").reindex(list(records)).fillna("")
    for key in typed:
        # 4 and 4.0 are one value, which is shown as it was first typed.
        given = [record.overrides[key] for record in records.values() if key in record.overrides]
        first = {_canonical(text): text for text in given}
        table[key] = [first.get(_canonical(text), text) for text in table[key]]
    choices = [key for key in typed if "." not in key and key not in ("seed", "level")]
    # A listed table, like a method, brings keys of its own.
    choices += [key for key in typed if key in ("data.name", "model._target_")]
    table["code"] = [_code(record) for record in records.values()]
    table["data_digest"] = _data_versions(table, records, runs)

    def differs(key: str, within: list[str]) -> bool:
        groups = table.groupby([table[name] for name in within] or [0] * len(table))
        return bool(groups[key].nunique().max() > 1)

    keys = list(typed)
    if _mixes_code(records):
        keys.append("code")
    if differs("data_digest", []):
        keys.append("data_digest")
    untyped = [key for key in table if key not in (*typed, "code", "data_digest")]
    others = [key for key in untyped if table[key].nunique() > 1]
    for key in sorted(others):
        groups = [name for name in typed if key.startswith(f"{name}.")]
        if differs(key, [*choices, "code", *groups]):
            keys.append(key)
    return Settings(table, keys, sorted(set(others) - set(keys)))


def _configured(job: Path, record: Record) -> dict[str, str]:
    settings = record.provenance.get("settings", {})
    if not record.provenance:  # Its task keeps no results, or its settings could not be resolved.
        with suppress(OSError, yaml.YAMLError, AttributeError):
            saved = flat_settings(yaml.safe_load((job / ".hydra/config.yaml").read_bytes()))
            settings = {key: value for key, value in saved.items() if "${" not in str(value)}
    return {k: _as_typed(v) for k, v in settings.items() if not k.startswith(_NOT_SETTINGS)}


def _untyped_choices(job: Path, record: Record, typed: list[str]) -> dict[str, str]:
    """The job's own choice in each config group that only other jobs have typed."""
    groups = [
        group
        for group in ("data", "model", "assessor", "trainer")
        if group in typed and not {group, f"{group}._target_"} & record.overrides.keys()
    ]
    if groups:
        with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
            hydra = yaml.safe_load((job / ".hydra/hydra.yaml").read_bytes())["hydra"]
            return {group: hydra["runtime"]["choices"][group] or "" for group in groups}
    return {}


def _as_typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _canonical(text: str) -> str:
    with suppress(ValueError):
        return repr(float(text))
    return text


def _code(record: Record) -> str:
    if not record.provenance:
        return "unrecorded"
    return "#" + fingerprint([record.provenance["versions"], record.provenance["code"]])[:7]


def _mixes_code(records: dict[Path, Record]) -> bool:
    """Whether one library or module occurs in two versions. Using another module is no mix."""
    parts = pd.DataFrame(
        record.provenance["versions"]
        | {f"code of {k}": v for k, v in record.provenance["code"].items()}
        for record in records.values()
        if record.provenance
    )
    return bool((parts.nunique() > 1).any())


def _data_versions(
    table: pd.DataFrame, records: dict[Path, Record], runs: dict[Path, dict[str, Any]]
) -> pd.Series:
    """A digest wherever the same data settings gave different rows; otherwise blank."""
    loading = [table[key] for key in table if key.startswith("data.") and key != "data.split"]
    loading = loading or [pd.Series("", table.index)]
    content = pd.Series({job: record.provenance.get("content") for job, record in records.items()})
    rows = pd.Series({job: run.get("data_digest") for job, run in runs.items()})
    edited = content.groupby(loading).transform("nunique") > 1
    split = table.get("data.split", pd.Series("", table.index))
    reloaded = rows.groupby([*loading, split]).transform("nunique") > 1
    digests = content.where(edited, rows.where(reloaded)).reindex(table.index)
    return digests.map(lambda digest: f"#{digest[:7]}" if isinstance(digest, str) else "")
