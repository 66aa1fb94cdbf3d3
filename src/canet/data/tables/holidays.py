"""A country's or a market's holidays, as the ``holidays`` package knows them."""

from functools import lru_cache

import numpy as np

from canet.errors import CaNetError, setting


@lru_cache(maxsize=16)
def holidays_in(place: str, first_year: int, last_year: int) -> dict[str, np.ndarray]:
    """Each holiday's name, with its days since 1970. ``place`` is such as GB, DE-BY or NYSE."""
    import holidays

    country, _, region = place.strip().partition("-")
    years, found = range(first_year, last_year + 1), dict[str, list[np.datetime64]]()
    try:
        # In one language, or the names in a saved model would depend on the machine's.
        known = holidays.country_holidays(country.upper(), region or None, years, language="en_US")
    except NotImplementedError as error:
        raise CaNetError(
            f"{setting('data.holidays')} needs a country's code, such as GB, one with its "
            f"region, such as DE-BY, or a market's, such as NYSE, and {place!r} is none of these"
        ) from error
    for day in sorted(known):
        for name in known.get_list(day):
            found.setdefault(name, []).append(np.datetime64(day, "D"))
    return {name: np.array(days).astype(int) for name, days in found.items()}
