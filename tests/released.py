"""How the answers that fixtures record differ from today's."""


def clipped_as_released(found, expected):
    """Those releases moved the mean into the interval, so that some predictions are a bound."""
    found = found.copy()
    for name in (name for name in expected if name.endswith("prediction")):
        lower, upper = (name.replace("prediction", bound) for bound in ("lower", "upper"))
        if lower in expected:
            clipped = expected[name].eq(expected[lower]) | expected[name].eq(expected[upper])
            found[name] = found[name].mask(clipped, found[name].clip(found[lower], found[upper]))
    return found
