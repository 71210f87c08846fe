"""Short ways to make a table, read it and check it."""

import io
import math

import numpy as np
import xlsxwriter
from hypothesis import settings

from seqrl_cli.tables.reading import read_table
from seqrl_cli.tables.settings import TableSettings

NAN = math.nan


CLEAN = "id,x,é\n007,1.5,1234.5\nZürich,-2,8\n"


quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def read(text, numbers="xy", texts=(), others="drop", **options):
    stream = io.BytesIO(text if isinstance(text, bytes) else text.encode())
    return read_table(stream, list(numbers), texts, TableSettings(**options), others=others)


def assert_columns(table, **expected):
    np.testing.assert_equal(table.frame.to_dict("list"), expected)
    assert list(table.frame) == list(expected)


def workbook(*sheets, hidden=()):
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        for number, rows in enumerate(sheets):
            sheet = book.add_worksheet()
            for row, cells in enumerate(rows):
                sheet.write_row(row, 0, cells)
            sheet.hide() if number in hidden else sheet.activate()
    return stream.getvalue()
