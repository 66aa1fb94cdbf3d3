"""One class for each kind of column."""

from canet.tables.kinds.boolean import Boolean
from canet.tables.kinds.category import Category
from canet.tables.kinds.column import Column, Quantity
from canet.tables.kinds.date import Date
from canet.tables.kinds.number import Number
from canet.tables.kinds.text import Text
from canet.tables.kinds.time import Time

__all__ = ["KINDS", "Boolean", "Category", "Column", "Date", "Number", "Quantity", "Text", "Time"]

# In the order in which they are tried on a column. The last takes any.
KINDS: dict[str, type[Column]] = {
    column.kind: column for column in (Time, Number, Boolean, Date, Category)
}
