"""Format 3, rewritten as format 4."""

from canet.saving.format import TYPE_KEY
from canet.saving.migrations.format2 import Saved


def from_format_3(content: Saved) -> Saved:
    saved, history, strata = dict(content), None, None
    if _is_default_model(content["state"]):
        state = dict(content["state"])
        history, strata = state.pop("history", None), state.pop("strata")
        if correction := state.pop("correction", None):
            state |= correction | {TYPE_KEY: "corrected model"}
        # Format 1 had no rule for the mean, and gave the blend's centre.
        centre = {TYPE_KEY: "mean rule", "density_share": 0.0, "offset": 0.0}
        saved["state"] = state | {"blend": _blend(state["blend"]), "mean": state["mean"] or centre}

    saved["source"] = {TYPE_KEY: "table source", "schema": saved.pop("schema"), "strata": strata}
    if history:
        saved["source"] |= {TYPE_KEY: "series source", "history": history}
    if background := saved.pop("background", None):
        saved["typical"] = _inputs(background, bool(strata), bool(history))
    return saved


def _is_default_model(state: object) -> bool:
    return isinstance(state, dict) and state.get(TYPE_KEY) == "default model"


def _blend(blend: Saved) -> Saved:
    saved = dict(blend)
    if (first := saved.pop("pretrained_at", None)) is not None:
        saved["spread"] = {TYPE_KEY: "pretrained spread", "first": first}
    return saved


def _inputs(background: Saved, has_stratum: bool, has_frame: bool) -> Saved:
    """Format 3 kept a row's stratum, and then its frame, as its last features."""
    features, saved = background["features"], dict[str, object]({TYPE_KEY: "inputs"})
    if has_frame:
        columns = zip(("offset", "scale", "untested"), features[:, -3:].T, strict=True)
        saved["frame"] = {TYPE_KEY: "frame", **dict(columns)}
        features = features[:, :-3].astype("float32")
    if has_stratum:
        saved["stratum"], features = features[:, -1].astype(int), features[:, :-1]
    return saved | {"features": features}
