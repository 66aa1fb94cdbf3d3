"""The paper's figures. A result is (CP, IW) or (CP, IW, ECE1 in percent)."""

from canet.errors import CaNetError, require_number

# In the order of a table's lines.
METHODS = ("nnkcde", "qrf", "split_conformal", "cqr", "qd_ens", "two_stage", "canet_paper", "canet")
_PUBLISHED = ("nnkcde", "qrf", "split_conformal", "qd_ens", "canet_paper")
_TABLE1 = {
    "boston": ((0.95, 1.54), (0.96, 2.22), (0.97, 1.45), (0.92, 1.16), (0.95, 1.04)),
    "concrete": ((0.95, 1.85), (0.99, 2.53), (0.96, 1.54), (0.94, 1.09), (0.95, 1.13)),
    "energy": ((0.97, 0.54), (0.98, 0.87), (0.95, 0.77), (0.97, 0.47), (0.99, 0.37)),
    "kin8nm": ((0.99, 2.76), (0.99, 3.27), (0.94, 1.20), (0.96, 1.25), (0.95, 1.04)),
    "plant": ((0.95, 0.88), (0.97, 1.05), (0.95, 0.88), (0.95, 0.86), (0.95, 0.84)),
    "protein": ((0.93, 1.98), (0.98, 2.42), (0.95, 2.81), (0.95, 2.27), (0.95, 2.26)),
    "wine": ((0.96, 2.64), (0.93, 3.18), (0.96, 3.44), (0.92, 2.33), (0.95, 2.59)),
    "yacht": ((0.95, 1.15), (0.95, 1.72), (0.95, 0.57), (0.96, 0.17), (0.98, 0.16)),
}
TABLE1 = {data: dict(zip(_PUBLISHED, row, strict=True)) for data, row in _TABLE1.items()}
# What Table 1 adds for the paper's own model: (ECE1, lambda1, lambda2, lambda3).
TABLE1_CANET = {
    "boston": (1.38, 6.0, 1e-5, 1800),
    "concrete": (0.24, 6.5, 1e-5, 1000),
    "energy": (0.76, 5.0, 1e-5, 500),
    "kin8nm": (1.32, 3.6, 1e-5, 300),
    "plant": (0.38, 3.3, 1e-5, 700),
    "protein": (0.41, 8.3, 1e-5, 300),
    "wine": (0.42, 19, 1e-5, 1100),
    "yacht": (0.80, 1.6, 1e-5, 500),
}

FIGURE2 = {
    "synthetic1": (0.95, 0.40, 0.62),
    "synthetic2": (0.96, 0.40, 0.12),
    "synthetic3": (0.95, 0.50, 0.65),
}
FIGURE3_ECE = {"canet_paper": 0.77, "two_stage": 3.9}
FIGURE3_BINS = 10

# fmt: off
# Each rung is (lambda1, CP, IW, ECE1).
LADDERS: dict[str, dict[str, tuple[tuple[float, ...], ...]]] = {
    "table2": {
        "kin8nm": (
            (1.9, .83, .73, 1.54), (2.1, .85, .77, 1.59), (2.3, .87, .80, 1.47),
            (2.4, .88, .84, 1.21), (2.6, .90, .87, 1.50), (2.9, .91, .89, .50),
            (3.1, .92, .94, .49), (3.4, .94, 1.00, .82), (3.6, .95, 1.04, 1.32),
            (3.8, .96, 1.06, 1.25),
        ),
        "plant": (
            (1.4, .80, .56, 1.23), (1.5, .84, .62, 1.36), (1.6, .85, .63, .86),
            (1.8, .86, .64, 1.36), (2.0, .89, .70, .51), (2.4, .91, .75, 1.15),
            (2.6, .92, .80, 1.29), (3.0, .94, .83, .23), (3.3, .95, .84, .38),
            (4.0, .96, .89, .80),
        ),
        "protein": (
            (4.8, .82, 1.56, .82), (5.1, .86, 1.70, .71), (5.4, .88, 1.79, 1.25),
            (5.6, .90, 1.84, 1.04), (6.3, .91, 1.95, .66), (6.5, .92, 2.07, 1.36),
            (7.0, .93, 2.11, 1.23), (7.8, .94, 2.13, .99), (8.3, .95, 2.26, .41),
            (9.3, .96, 2.36, .52),
        ),
    },
    "table4": {
        "boston": ((3.5, .87, .72, 1.25), (4.5, .89, .85, .96), (6.0, .95, 1.04, 1.38)),
        "concrete": ((3.0, .87, .88, 1.03), (5.0, .93, 1.07, 1.03), (6.5, .95, 1.13, .24)),
        "kin8nm": ((2.1, .85, .77, 1.59), (2.9, .91, .89, .50), (3.6, .95, 1.04, 1.32)),
        "plant": ((1.6, .85, .63, .86), (2.4, .91, .75, 1.15), (3.3, .95, .85, .38)),
        "protein": ((5.1, .86, 1.70, .71), (6.3, .91, 1.95, .66), (8.3, .95, 2.26, .41)),
        "wine": ((9.0, .85, 1.59, .98), (15, .91, 2.14, 1.28), (19, .95, 2.59, .42)),
        "yacht": ((1.4, .94, .13, .13), (1.5, .96, .14, 1.51), (1.6, .98, .16, .80)),
        "synthetic1": ((1.0, .89, .34, .73), (1.3, .93, .37, .55), (1.7, .95, .40, .62)),
        "synthetic2": ((1.1, .89, .31, 1.01), (1.4, .92, .34, 1.27), (1.9, .96, .40, .12)),
        "synthetic3": ((1.3, .87, .34, .79), (2.4, .91, .42, .82), (3.4, .95, .50, .65)),
    },
}
# fmt: on


def ladder_lambda1(table: str, data: str, rung: int) -> float:
    if data not in LADDERS[table]:
        raise CaNetError(f"{table} has no ladder for {data}; it has {', '.join(LADDERS[table])}")
    require_number("rung", rung, 0, len(LADDERS[table][data]) - 1, whole=True)
    return float(LADDERS[table][data][rung][0])


def at_published_level(value: float | None, level: float | None) -> float | None:
    """The paper chose its lambda1 for one level. A task that loads a model may have none."""
    return value if level in (0.95, None) else None
