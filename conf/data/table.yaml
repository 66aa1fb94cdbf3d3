_target_: canet.datasets.table.load_table
path: null
target: null # task=assess defaults to y
split: 0 # with data.time, each further split tests an earlier stretch
test_share: 0.2 # 0 trains on every row
copies: null # false splits repeated rows like any others

# Which rows will be predicted.
time: null # later ones: the column, a date, a period or a number, that orders the rows
time_format: null # how it is written, such as '%Y-%b', where its cells do not show that
group: null # those of new units: the column that names each row's patient, store or firm

# Forecasts from each series' own history. They need data.time.
horizon: null # how many periods ahead
series: null # the columns that name a series, such as [store,item]; by default there is one
past: null # columns that are known only up to a forecast's origin; the others are known ahead
season: null # periods in a cycle; by default it follows from the spacing of data.time

weight: null # the column of row weights
forecast: null # the column that holds another model's out-of-sample prediction

# The bounds' columns, for task=assess.
lower: null # by default, lower
upper: null # by default, upper
coverage: null # a column of another tool's estimates, to score in place of an assessor's

# How to read the file. Null: as the file shows, or else as the training file did.
encoding: utf-8
separator: null # comma, semicolon, tab, pipe, space or any one character
header: null # the number of the line with the column names, several as [1,2], or false for none
sheet: null
decimal: null # point or comma
dayfirst: null
yearfirst: null # for dates such as 24-01-31
earliest_year: null # of years with two digits

# Column names, such as data.drop=[id,notes].
drop: []
numbers: []
categories: []
dates: []
texts: null # free text, where that was not seen
missing: [] # markers beyond blank, NA, N/A, NaN, null, ? and -
