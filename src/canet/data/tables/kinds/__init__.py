"""One class for each kind of column."""

from canet.data.tables.kinds.boolean import Boolean
from canet.data.tables.kinds.category import Category
from canet.data.tables.kinds.column import Column, Quantity
from canet.data.tables.kinds.date import Date
from canet.data.tables.kinds.number import Number
from canet.data.tables.kinds.text import Text
from canet.data.tables.kinds.time import Time

__all__ = ["KINDS", "Boolean", "Category", "Column", "Date", "Number", "Quantity", "Text", "Time"]

# In the order in which they are tried on a column. The last takes any.
KINDS: dict[str, type[Column]] = {
    column.kind: column for column in (Time, Number, Boolean, Date, Category)
}
