"""Cells that can be misread: each gets its right value, or a message with the cause."""

import numpy as np
import pandas as pd
import pytest

from canet import CaNetError, CaNetWarning
from canet.data.sets.table import load_table
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules


@pytest.fixture
def load(tmp_path):
    """A file whose column v repeats the given cells."""

    def loaded(cells, **settings):
        table = pd.DataFrame({"v": cells * 6, "y": np.arange(6 * len(cells)) % 7})
        table.to_csv(tmp_path / "t.tsv", sep="\t", index=False)
        return load_table(tmp_path / "t.tsv", "y", **settings)

    return loaded


@pytest.fixture
def trained(load):
    def encoder(cells, **settings):
        data = load(cells, **settings)
        return Encoder.fit(data.features, ColumnRules.parse(data.columns))

    return encoder


def later(encoder, *cells):
    return encoder.parse(pd.DataFrame({"v": cells}))[0].tolist()


def stamps(*texts):
    return [pd.Timestamp(text) for text in texts]


def seconds(*counts):
    return [pd.Timedelta(seconds=count) for count in counts]


READ = [
    (["2023-03-07 18:30:00 UTC", "2023-11-02 07:00:00 UTC"], {}, stamps("2023-03-07 18:30Z")),
    (["2023-03-07 06:30 PM", "2023-11-02 07:00 AM"], {}, stamps("2023-03-07 18:30")),
    (["2023/03/07 6:30 pm", "2023/11/02 7:00 am"], {"dayfirst": True}, stamps("2023-03-07 18:30")),
    (["2023-03-07 18:30:00+02", "2023-11-02 07:00:00-05"], {}, stamps("2023-03-07 16:30Z")),
    (["07/03/2023 18:30 +02", "22/11/2023 07:00 +01"], {}, stamps("2023-03-07 16:30Z")),
    (["7 Mar 2023", "March 9, 2023", "02-Nov-23"], {}, stamps("2023-3-7", "2023-3-9", "2023-11-2")),
    (["23-03-07", "23-11-02"], {"yearfirst": True}, stamps("2023-03-07")),
    (["23-03-07", "23-11-02"], {"dayfirst": True}, stamps("2007-03-23")),
    (["07/03/23", "31/01/23", "14/02/99"], {}, stamps("2023-03-07", "2023-01-31", "1999-02-14")),
    (["17/03/61", "02/11/04"], {"earliest_year": 1920}, stamps("1961-03-17", "2004-11-02")),
    (["47:10", "1:02:03", "12:00"], {}, seconds(2830, 3723, 720)),
    (["09:00", "17:15:30"], {}, seconds(32_400, 62_130)),
    (["1:02.5", "0:58.25"], {}, seconds(62.5, 58.25)),
    (["3h 5m", "45m", "2h"], {}, seconds(11_100, 2700, 7200)),
    (["1 days 02:00:00", "0 days 00:10:00"], {}, seconds(93_600, 600)),
    (["PT1H30M", "PT20S"], {}, seconds(5400, 20)),
    (["998 CC", "1,497 CC", "1248.5 cc"], {}, [998, 1497, 1248.5]),
    (["4GB", "16GB"], {}, [4, 16]),
    (["0,9kg", "0", "2,25 kg"], {}, [0.9, 0, 2.25]),
    (["-3.5°C", "12°C"], {}, [-3.5, 12]),
    (["5m", "12m"], {}, [5, 12]),
    (["($1,200.50)", "-$3", "7"], {}, [-1200.5, -3, 7]),
    (["1 200,5 €", "12 €"], {}, [1200.5, 12]),
    (["12.5%", "1e2%"], {}, [0.125, 1]),
    (["1st", "2nd", "4th"], {}, ["1st", "2nd", "4th"]),
    (["12A", "12B", "3C"], {}, ["12A", "12B", "3C"]),
]


@pytest.mark.parametrize(("cells", "settings", "values"), READ, ids=[row[0][0] for row in READ])
def test_read_as(load, cells, settings, values):
    assert load(cells, **settings).features["v"][: len(values)].tolist() == values


REFUSED = [
    (["23-03-07", "23-11-02"], {}, "year first or last; set data.yearfirst"),
    (["21-03-01", "22-04-01", "23-05-01"], {}, "year first or last"),
    (["17/03/61", "02/11/84"], {}, "'17/03/61' on line 2, whose century.*data.earliest_year"),
    (["18:30", "1:02:03"], {}, "minutes and seconds"),
    (["$4", "$6", "€5"], {}, r"'€5' on line 4, which is not in \$"),
    (["4 USD", "6 USD", "5 EUR"], {}, "'5 EUR' on line 4, which is not in USD"),
    (["1.2k", "3k", "950"], {}, "'950' on line 4, which is not in k"),
    ([f"{n} g" for n in range(30)] + ["2 kg"], {}, "'2 kg' on line 32, which is not in g"),
    (["03/04/2023", "05/22/2023"], {"dayfirst": True}, "'05/22/2023' on line 3.*data.dayfirst"),
    (["22.05.2023", "03.04.2023"], {"dayfirst": False}, "'22.05.2023' on line 2.*data.dayfirst"),
    (["1.250", "2.5"], {"decimal": "comma"}, "'2.5' on line 3, which contradicts data.decimal"),
    (["2023-03-07 18:30Z", "2023-03-08 18:30"], {}, "line 3, which has no time zone"),
    (["2023-13-01 6:30 pm", "2023-11-02 7:00 am"], {}, "line 2, which is not a date"),
    (["0.1", "0.4", "T"], {}, r"'T' on line 4.*\(6 such\).*data.numbers"),
]


@pytest.mark.parametrize(("cells", "settings", "cause"), REFUSED, ids=[r[0][0] for r in REFUSED])
def test_refused(load, cells, settings, cause):
    with pytest.raises(CaNetError, match=cause):
        load(cells, **settings)


def test_a_column_named_as_numbers_reads_strays_as_missing_and_counts_them(trained):
    with pytest.warns(CaNetWarning, match="'v' .* 12 of its cells"):
        encoder = trained(["810", "1020.5", "64", "900 - 1100", "3 acres"], numbers=["v"])
    assert encoder.describe() == {"v": "number, with missing values"}
    with pytest.warns(CaNetWarning, match="1 of its cells"):
        np.testing.assert_array_equal(later(encoder, "T", "2"), [np.nan, 2])


def test_the_unit_is_named_and_kept(trained):
    encoder = trained(["74 bhp", "88.5 bhp"])
    assert encoder.describe() == {"v": "number, in bhp"}
    assert later(encoder, "90 BHP") == later(encoder, "90") == [90]
    with pytest.raises(CaNetError, match="not in bhp"):
        later(encoder, "66 kW")
    with pytest.raises(CaNetError, match=r"not in \$"):
        later(trained(["$4", "$5"]), "£4")


def test_codes_that_differ_only_in_zeros_are_two_categories(trained):
    encoder = trained(["3.1", "3.10", "007", "7", "2.50", "4.2"], categories=["v"])
    column = encoder.columns[0]
    found = column.indices(encoder.parse(pd.DataFrame({"v": ["3.10", "7", "2.5", "4.20"]}))[0])
    assert len(column.categories) == 6
    assert [column.categories[index] for index in found[:3]] == ["3.10", "7", "2.50"]
    assert found[3] == -1


@pytest.mark.parametrize(
    ("cells", "new", "value"),
    [
        (["2.750", "13,5"], "4.125", 4125),
        (["2,750", "13.5"], "4,125", 4125),
        (["2,750", "13.5"], "4,5", 4.5),
        (["12.31.2023", "01.15.2023"], "05.06.2023", pd.Timestamp("2023-05-06")),
        (["31/12/2023", "15/01/2023"], "05/06/23", pd.Timestamp("2023-06-05")),
        (["12/31/2023", "01/15/2023"], "25/06/2023", pd.Timestamp("2023-06-25")),
        (["47:10", "1:02:03"], "21:00", pd.Timedelta(minutes=21)),
    ],
)
def test_the_training_files_convention_holds_unless_a_new_file_shows_its_own(
    trained, cells, new, value
):
    assert later(trained(cells), new) == [value]


def test_later_chunks_of_a_file_cannot_change_its_convention(trained):
    reader = trained(["2.750", "13,5"]).reader(["v"])
    assert reader.numbers(pd.Series(["4.125"], name="v")).tolist() == [4125]
    with pytest.raises(CaNetError, match="'4.5'"):
        reader.numbers(pd.Series(["4.5"], name="v"))


def test_times_with_and_without_a_zone_are_not_mixed(trained):
    zoned, naive = ([f"2023-03-0{day} 18:30{zone}" for day in (1, 2)] for zone in ("+09:00", ""))
    for cell in (naive[0], pd.Timestamp(naive[0])):
        with pytest.raises(CaNetError, match="no time zone, unlike the training times"):
            later(trained(zoned), cell)
    with pytest.raises(CaNetError, match="a time zone, unlike the training times"):
        later(trained(naive), zoned[0])


@pytest.mark.parametrize(
    "ending", ["Total,,99\n,,\nFrom the 2023 survey,,\n", ",,66\n,,\nNote,,\nDraft,,\n"]
)
def test_a_total_is_refused_above_footnotes(tmp_path, ending):
    rows = "".join(f"k{n % 3},{n / 2},{n}\n" for n in range(12))
    (tmp_path / "t.csv").write_text("g,v,y\n" + rows + ending)
    with pytest.raises(CaNetError, match="line 14 looks like a row of totals"):
        load_table(tmp_path / "t.csv", "y")


def test_a_spreadsheets_errors_are_missing_and_wide_digits_are_digits(load):
    values = load(["１２.５", "#DIV/0!", "#REF!", "3"]).features["v"][:4]
    np.testing.assert_array_equal(values, [12.5, np.nan, np.nan, 3])


def test_day_counts_under_the_name_of_a_date_are_pointed_out():
    with pytest.warns(CaNetWarning, match="'sale day'.*a spreadsheet's dates"):
        Encoder.fit(pd.DataFrame({"sale day": 44_900.0 + np.arange(30) % 9}))
