"""Format 1, rewritten as format 2.

Format 1 left its constants in the code, so their values at that release stand here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from canet.saving.format import TYPE_KEY
from canet.saving.migrations.format2 import Saved


def _record(name: str, saved: Saved | None = None, /, **more: Any) -> Saved:
    return {TYPE_KEY: name} | (saved or {}) | more


def from_format_1(content: Saved) -> Saved:
    # The state of a method from outside CaNet is read by its field names.
    state = _STATES.get(content["kind"], lambda saved: saved)(content["state"])
    settings = content["settings"] | ({"shape": "narrowest"} if content["kind"] == "canet" else {})
    return content | {"settings": settings, "schema": _schema(content["schema"]), "state": state}


def _scale(saved: Saved | None) -> Saved | None:
    return saved and _record("scale", saved, margin=0.5)


def _column(saved: Saved, notation: Saved) -> Saved:
    """Format 1 gave every column the keys of every kind."""
    kind = saved["kind"]
    if kind == "category":
        own = {key: saved[key] for key in ("categories", "indicators")} | {"verbatim": False}
    else:
        own = {"scales": list(map(_scale, saved["scales"])), "has_blanks": saved["has_blanks"]}
    notation = notation | ({"pair": "hours"} if kind == "time" else {})
    return _record(kind, own, name=saved["name"], notation=notation)


def _schema(saved: Saved) -> Saved:
    encoder = saved["encoder"]
    rules = encoder["rules"]
    given = {key: rules[key] for key in ("decimal", "dayfirst") if rules[key] is not None}
    columns = [_column(column, given) for column in encoder["columns"]]
    unset = dict.fromkeys(("yearfirst", "earliest_year", "group", "time", "weight", "forecast"))
    rules = _record("rules", rules | unset, notations={}, copies=True)
    encoder = _record("encoder", encoder, rules=rules, columns=columns)
    return _record("schema", saved, encoder=encoder, scale=_scale(saved["scale"]))


def _network(saved: Saved) -> Saved:
    arrays = saved["weights"]
    layers = [*(f"hidden.{depth}" for depth in range(len(arrays) // 2 - 1)), "head"]
    return _record(
        "network",
        activation=saved["activation"],
        weights=[arrays[f"{layer}.weight"] for layer in layers],
        biases=[arrays[f"{layer}.bias"] for layer in layers],
    )


def _ensemble(saved: Saved, widening: float = 0.0) -> Saved:
    return _record("interval ensemble", network=_network(saved), start_reach=2.0, widening=widening)


def _blend(saved: Saved) -> Saved:
    predictors = [_record("point network", network=_network(saved["plain"]), encoding=None)]
    if saved["ramps"]:
        encoding = _record("piecewise linear", saved["ramps"])
        predictors += [
            _record("point network", network=_network(saved["ramped"]), encoding=encoding)
        ]
    if saved["forest"]:
        trees = _record("trees", saved["forest"]["trees"])
        shares = [0, 0.1, 0.5, 0.9, 1] if saved["detailed"] else []
        boosters = [_record("booster", text=text) for text in saved["boosting"]["models"]]
        predictors += [
            _record("forest", trees=trees, shares=shares),
            _record("average", predictors=boosters),
        ]
    return _record(
        "blend",
        names=list(saved["weights"]),
        predictors=predictors,
        weights=np.array(list(saved["weights"].values())),
        least_spread=3e-3,
    )


def _density(saved: Saved) -> Saved:
    network = _network(saved["network"])
    link = _record(
        "mixture link",
        start=[0.45, 0.0, 0.0, -2.0, -0.5, 0.5, 0.0, -0.1, -0.1, 1.0],
        pace=[1.0] + [0.3] * 9,
        softplus_beta=4.0,
        least_scale=1e-3,
        most_log_ratio=6.0,
    )
    scales = list(map(_scale, saved["signal_scales"]))
    return _record(
        "density",
        network=network,
        inputs=_record("density inputs", name=saved["inputs"], signal_scales=scales, knee=None),
        unit=_record(
            "residual unit", typical=saved["unit"], power=0, offset=1, middle=1, largest=0
        ),
        average="median" if len(network["weights"][0]) == 5 else "mean",
        output_range=None,
        shares=[1],
        link=link,
    )


def _calibration(saved: Saved, level: float) -> Saved:
    shapes, scores = saved["shapes"], saved["scores"]
    rung = {key: shapes[key][None] for key in ("below", "above")}
    held_out = _record(
        "forecast",
        mean=shapes["prediction"],
        mixture=_record("mixture", shapes["mixture"]),
        strata=np.zeros(len(saved["y"]), dtype=int),
        intervals=_record(
            "nested intervals", rung, median=shapes["median"], head=shapes["head"], first=0
        ),
    )
    pool = _record("pool", scores=scores, ranks=None, weight=None, units=len(scores), exact=False)
    return _record(
        "calibration",
        support=_record("support", saved["support"]),
        shape="narrowest",
        level=level,
        pools=[pool],
        held_out=held_out,
        y=saved["y"],
        weight=None,
        recalibration=None,
    )


def _default(saved: Saved) -> Saved:
    shaper = saved["shaper"]
    return _record(
        "default model",
        dict.fromkeys(("mean", "horizon", "unfamiliarity", "strata")),
        scale=_scale(shaper["scale"]),
        blend=_blend(saved["blend"]),
        density=_density(shaper["density"]),
        category_means=[],
        stratum_widening=np.ones(1),
        ladder=_record(
            "ladder",
            lambda1=[shaper["lambda1"] * shaper["scale"]["sd"]],
            least_mass=[0.5 + 0.2 * shaper["level"] / 2],
            most_miss=[1],
            fitted=0,
            starts=[0, 1, 2, 3, 4, 5, 6.5, 8, 10, 14],
            halvings=7,
            median_halvings=16,
        ),
        refiner=_network(shaper["network"]),
        refinement=_record(
            "refinement",
            support=_record("support", shaper["support"]),
            least_reach=0.02 * shaper["density"]["unit"],
            overshoot=1.25,
            most_correction=0.4,
            surest=1e-4,
            least_growth=1,
        ),
        calibration=_calibration(saved["calibration"], shaper["level"]),
        rows=saved["out_of_fold"],
    )


_STATES: dict[str, Callable[[Saved], Saved]] = {
    "canet": _default,
    "canet_paper": _ensemble,
    "qd_ens": lambda saved: _ensemble(saved, widening=1.96),
    "two_stage": lambda saved: _record(
        "two networks",
        intervals=_ensemble(saved["intervals"]),
        coverage=_network(saved["coverage"]),
    ),
    "split_conformal": lambda saved: _record(
        "calibrated network",
        saved,
        network=_network(saved["network"]),
        units=len(saved["errors"]),
        weight=None,
    ),
    "nnkcde": lambda saved: _record("neighbourhood", saved),
    "qrf": lambda saved: _record("quantile trees", saved, trees=_record("trees", saved["trees"])),
    "assessor": lambda saved: _record(
        "assessment",
        saved,
        density=_density(saved["density"]),
        support=_record("support", saved["support"]),
        recalibration=_record("recalibration", saved["recalibration"], surest=1e-4),
        least_width=3e-3,
    ),
}
