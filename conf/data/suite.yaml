# One table from a list of them. A key that is null takes the list's value, or else that of data=table.
defaults: [table, _self_]

suite: true
path: null # the list: a CSV with the columns name, path, target, and any other data.* keys
name: null
split: null
test_share: null
encoding: null
drop: null
numbers: null
categories: null
dates: null
missing: null
