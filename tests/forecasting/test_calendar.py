"""The periods that a table keeps are found in its dates, and continued."""

import holidays
import numpy as np
import pandas as pd
import pytest

from canet.data.tables.kinds import Date
from canet.errors import CaNetError
from canet.forecasting.calendar.clock import Clock
from canet.saving.format import read_model, with_records, write_model

DAYS = pd.date_range("2021-01-01", "2025-12-31")
WEEKDAYS = DAYS[DAYS.day_of_week < 5]
HOURS = pd.date_range("2024-03-01", "2024-11-30", freq="h")
OPEN = HOURS[(HOURS.hour >= 9) & (HOURS.hour < 17)]


def without(days, closed):
    return days[~days.isin(pd.to_datetime(list(closed)))]


TRADING = without(WEEKDAYS, holidays.financial_holidays("NYSE", years=range(2021, 2025)))
TRADING = TRADING[TRADING.year < 2025]


def in_each_month(days, place):
    return pd.DatetimeIndex(days.to_series().groupby(days.to_period("M")).nth(place))


def fiscal(weeks):
    return pd.Timestamp("2019-02-03") + pd.to_timedelta(7 * np.cumsum([0, *weeks]), unit="D")


def fitted(times, place=None):
    values = pd.Series(times, name="t")
    column = Date.learn(values, {"zoned": bool(times.tz)})
    return Clock.fit(column, values, place), column


def following(times, count, place=None):
    clock, column = fitted(times, place)
    last = clock.periods(column, pd.Series(times[-1:]))
    return clock.times(column, last + 1 + np.arange(count)).dt.strftime("%m-%d").tolist()


CALENDARS = {
    "weekdays": (WEEKDAYS[:60], (5, 260)),
    "Sunday to Thursday": (DAYS[~DAYS.day_of_week.isin([4, 5])][:90], (5, 260)),
    "three days a week": (DAYS[DAYS.day_of_week.isin([0, 2, 4])][:60], (3, 156)),
    "hours": (OPEN[:200], (8, 56)),
    "hours, not on Sunday": (OPEN[OPEN.day_of_week < 6], (8, 48)),
    "hours as the clocks change": (OPEN.tz_localize("Europe/Berlin"), (8, 56)),
    "a short Saturday": (
        OPEN[(OPEN.day_of_week < 5) | (OPEN.day_of_week == 5) & (OPEN.hour < 12)],
        (43, 0),
    ),
    "uneven shifts": (HOURS[HOURS.hour.isin([6, 13, 22])], (3, 21)),
    "twice a month": (DAYS[DAYS.day.isin([1, 15])], (24, 0)),
    "the 15th and the last": (DAYS[(DAYS.day == 15) | DAYS.is_month_end], (24, 0)),
    "the 30th": (DAYS[DAYS.day == np.minimum(DAYS.days_in_month, 30)], (12, 0)),
    "the last working day": (in_each_month(WEEKDAYS, -1), (12, 0)),
    "the first working day": (in_each_month(WEEKDAYS, 0), (12, 0)),
    "a quarter's last working day": (in_each_month(WEEKDAYS, -1)[2::3], (4, 0)),
    "the third Friday": (in_each_month(DAYS[DAYS.day_of_week == 4], 2), (12, 0)),
    "4-4-5": (fiscal([4, 4, 5] * 12)[1:], (12, 0)),
    "a 53rd week": (fiscal([4, 5, 4] * 11 + [4, 5, 5] + [4, 5, 4] * 12), (12, 0)),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_a_calendar_is_continued_both_ways_after_saving(name, tmp_path):
    times, cycles = CALENDARS[name]
    clock, column = fitted(times[2 : len(times) * 2 // 3])
    write_model(tmp_path / "model", {"clock": clock})
    clock = with_records(read_model(tmp_path / "model")[0], tmp_path)["clock"]
    periods = np.arange(len(times)) - 2
    assert clock.cycles == cycles
    assert clock.times(column, periods).tolist() == times.tolist()
    assert clock.periods(column, pd.Series(times)).tolist() == periods.tolist()


def test_a_markets_holidays_are_skipped():
    known = TRADING[(TRADING > "2023-12-01") & (TRADING < "2024-03-28")]
    assert following(known, 2, "NYSE") == ["03-28", "04-01"]
    assert following(known, 2) == ["03-28", "03-29"]


def test_a_countrys_holidays_are_skipped_only_if_the_table_skips_them():
    assert following(TRADING[TRADING < "2024-10-11"], 2, "US") == ["10-11", "10-14"]  # Columbus Day
    assert following(TRADING[TRADING < "2024-11-27"], 2, "US") == ["11-27", "11-29"]
    assert following(WEEKDAYS[WEEKDAYS < "2024-11-27"], 2, "US") == ["11-27", "11-28"]


def test_days_that_were_missing_every_year_are_skipped_unasked():
    coming = TRADING[TRADING.year == 2024].strftime("%m-%d").tolist()
    assert following(TRADING[TRADING.year < 2024], len(coming)) == coming


def test_a_first_working_day_keeps_off_new_years_day():
    firsts = in_each_month(without(WEEKDAYS, ["2021-01-01", "2024-01-01"]), 0)
    assert following(firsts[:47], 3) == ["12-02", "01-02", "02-03"]


def test_chance_makes_no_calendar():
    rng = np.random.default_rng(0)
    for length, share in [(30, 0.6), (60, 0.4), (100, 0.25), (800, 0.97)] * 10:
        days = DAYS[:length][(rng.random(length) < share) | (np.arange(length) < 6)]
        if np.bincount(np.diff(days.day_of_year + 365 * days.year)).argmax() == 1:
            assert fitted(days)[0].cycles == (7, 364)
    assert fitted(HOURS[:300][rng.random(300) < 0.6])[0].cycles == (24, 168)
    gappy = WEEKDAYS[:800][(rng.random(800) < 0.96) | (WEEKDAYS[:800].month % 11 == 1)]
    assert following(gappy, 260)[-1] == f"{WEEKDAYS[1059]:%m-%d}"


def test_a_few_saturdays_are_periods_but_are_not_continued():
    days = WEEKDAYS[:151].union(pd.to_datetime(["2021-02-06", "2021-05-01", "2021-05-08"]))
    clock, column = fitted(days)
    assert clock.periods(column, pd.Series(days)).tolist() == list(range(154))
    assert clock.times(column, np.arange(154)).tolist() == days.tolist()
    assert following(days, 1) == ["08-02"]
    with pytest.raises(CaNetError, match=r"holds 2021-08-07, but .* are Monday to Friday; leave"):
        clock.periods(column, pd.Series(pd.to_datetime(["2021-08-06", "2021-08-07"])))


def test_saturdays_that_have_lately_been_added_are_continued():
    days = WEEKDAYS[:151].union(pd.to_datetime(["2021-07-10", "2021-07-17", "2021-07-24"]))
    assert following(days, 2) == ["07-31", "08-02"]


@pytest.mark.parametrize("unit", ["s", "D"])
def test_irregular_times_are_refused_with_a_way_out(unit):
    gaps = np.random.default_rng(0).integers(5, 4_000 if unit == "s" else 40, 200)
    with pytest.raises(CaNetError, match=r'needs a regular clock.*"every"'):
        fitted(DAYS[0] + pd.to_timedelta(gaps.cumsum(), unit=unit))


def test_the_season_keeps_its_step_over_a_holiday_and_an_exception():
    days = TRADING[TRADING < "2024-06-01"].union(pd.to_datetime(["2024-05-25"]))
    clock, column = fitted(days, "NYSE")
    friday, tuesday = (np.array([days.get_loc(day)]) for day in ("2024-05-24", "2024-05-28"))
    assert tuesday - friday == clock.steps(friday, tuesday) == clock.steps(friday + 1, tuesday) == 2
    thursday, last, holiday, origin = clock.leading_to(tuesday, 4)[0]
    assert [thursday, last, origin] == [friday - 1, friday, tuesday] and holiday < -(10**9)
    assert clock.unbroken.times(column, clock.places(tuesday) - 1)[0] == pd.Timestamp("2024-05-27")


def test_later_rows_on_days_off_can_be_taken_in():
    clock, column = fitted(known := TRADING[TRADING < "2024-05-25"], "NYSE")
    later = pd.Series(pd.to_datetime(["2024-05-24", "2024-05-25", "2024-05-27", "2024-05-28"]))
    clock = clock.including(column, later, len(known) - 1)
    assert (clock.periods(column, later) - len(known)).tolist() == [-1, 0, 1, 2]
