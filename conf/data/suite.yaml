# One table from a list of them. A key that is null takes the list's value, or else that of `data=table`.
defaults: [table, _self_]

suite: true # Marks `data.path` as a list of tables. Leave it true.
path: null # The list: a CSV file with the columns `name`, `path` and `target`, and any other `data.*` keys.
name: null # The name of the table to take from the list.
split: null # As for `data=table`.
test_share: null # As for `data=table`.
encoding: null # As for `data=table`.
drop: null # As for `data=table`.
numbers: null # As for `data=table`.
categories: null # As for `data=table`.
dates: null # As for `data=table`.
missing: null # As for `data=table`.
