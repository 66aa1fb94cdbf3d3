# Your own table.
_target_: canet.data.sets.table.load_table
path: null # The file: delimited text, Parquet or a workbook.
target: null # The column to predict, or with `data.horizon` a list of columns that are each a series. For `task=assess`, null means `y`.
split: 0 # Seeds the choice of test rows. With `data.time`, each further split tests an earlier stretch.
test_share: 0.2 # The share of the rows that is kept for testing. 0 trains on every row.
copies: null # A row that occurs several times stays with its copies in every split, unless this is `false`.

# Which rows the test and the guarantee are for. With neither key, the default model finds units and a time by itself.
time: null # For later rows: the column that orders the rows, which holds dates, periods or numbers.
time_format: null # How that column is written, such as `%Y-%b`, where its cells do not show it.
group: null # For rows of new units: the column that names each row's unit, such as its patient, store or firm.

# Forecasts from each series' own history, which need `data.time` unless the headers are periods.
horizon: null # How many periods ahead to forecast.
series: null # The columns that name a series, such as `[store,item]`. Null means that the table is one series.
past: null # The columns that are known only up to the time at which a forecast is made. The others are known ahead.
ahead: null # Columns that truly are known ahead, though they look like further series or lags of the target, or vary within a period of `data.every`.
every: null # The period into which rows such as receipts are summed: `hour`, `day`, `week`, `month`, `quarter` or `year`.
absent: null # What a period with no row means: `zero` or `unknown`. Null means `zero` with `data.every`, and otherwise `unknown`.
season: null # The number of periods in a cycle. Null lets it follow from the spacing of `data.time`.
holidays: null # The country whose public holidays affect the series, such as `GB`, one with its region, such as `DE-BY`, or a market, such as `NYSE`.

# Columns with other roles.
weight: null # The column that says how much each row counts.
exposure: null # The column of the time or size over which each outcome was counted, such as a policy's years.
event: null # The column that is true or 1 where the outcome was seen, and false or 0 where it is only known to be greater.
forecast: null # The column that holds another model's out-of-sample prediction, for the default model to build on.
prediction: null # The column that holds another model's out-of-sample prediction, which is kept as it is and gets intervals.

# Another tool's intervals, for `task=assess`.
lower: null # The column of lower bounds. Null means `lower`.
upper: null # The column of upper bounds. Null means `upper`.
coverage: null # A column of another tool's coverage estimates, to score in place of an assessor's.

# How to read the file. With null, CaNet goes by what the file shows, or else by the training file.
encoding: utf-8 # The text's encoding, such as `cp1252` or `utf-16`.
separator: null # `comma`, `semicolon`, `tab`, `pipe`, `space` or any one character.
header: null # The number of the line with the column names, several lines as `[1,2]`, or `false` for none.
sheet: null # The name of the workbook's sheet.
decimal: null # The decimal mark: `point` or `comma`.
dayfirst: null # Whether `01/02/2024` begins with the day.
yearfirst: null # Whether `24-01-31` begins with the year.
earliest_year: null # The earliest year that a year with two digits can mean, such as 1930.

# What to make of the columns, where CaNet's own reading is not what you meant. Each is a list, such as `[id,notes]`.
drop: [] # Columns to leave out. Their cells are in no file of the run.
numbers: [] # Columns to read as numbers. Stray words in them count as missing.
categories: [] # Columns to read as categories.
dates: [] # Columns to read as dates.
texts: null # Columns to read as free text.
missing: [] # Further markers of a missing value, besides the usual ones such as a blank, `NA` or `?`.
real: null # Values that are true ones, though they form a pile far from all others, as a marker of a missing value does.
