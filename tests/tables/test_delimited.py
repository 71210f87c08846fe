"""Untidy files of text: each gives the right table, or a message with its line."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqrl_cli.contract import InputError
from tests.tables.conftest import CLEAN, assert_columns, quick, read


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.encode(code) for code in ["utf-8-sig", "cp1252", "utf-16"]),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\n\n", ",,\n", "\n,,\n", "\n \n"]),
        *(CLEAN.replace(",", separator) for separator in ["\t", ";", "|", " , "]),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1\u00a0234"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("1234.5", ' "1,234.5"'),
        CLEAN.replace("-2", "−2"),
        CLEAN.rstrip(),
        CLEAN.replace(",", "   ").replace("\n", " \n "),
        "# Some notes\n#\n" + CLEAN,
        "# Some notes\n# " + CLEAN,
        "Sales, 2024\n\n" + CLEAN,
        "x\n" + CLEAN,
        CLEAN + "Source: the office, 2 May 2024, a, b\n",
        CLEAN + ",,\nSource: the office,,\nRevised,,\n",
        CLEAN + "Total,-0.5,1242.5\n",
        CLEAN + "Total sales,-0.5,1242.5\n",
    ],
)
def test_untidy_files_equal_the_clean_one(text, named):
    table = read(text, "xé", ["id"]) if named else read(text, "", ["id"], "number")
    assert_columns(table, id=["007", "Zürich"], x=[1.5, -2], é=[1234.5, 8])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,?0.2\n", r"line 3, column 'y': '\?0.2' .* data.missing"),
        ("x,y\n1,2\nabc,3\n", "line 3, column 'x'"),
        ("x,y\n1,2\n\nabout 5,3\n", "line 4, column 'x'"),
        ("x,y\n-,-\n1,2\n", "line 2, column 'x'"),  # a dash may be a unit, zero or missing
        ("y\n1\nabout 5\n", "line 3, column 'y'"),
        ("x,y\n1,2\n3\n", "line 3: the header has 2 cells but this row has 1"),
        ("id,y\na,2\nb\n", "line 3: the header has 2"),
        ("x,y\n1,2,5\n3,4\n", "line 2: .* has 3"),
        ('x,y\n1,"1,234"\n', "line 2, column 'y': .* data.decimal"),
        ("x;y\n1;1.234\n", "line 2, column 'y': .* data.decimal"),
        ("x;y\n1,5;2\n1,5;2.5\n", "line 3, column 'y': .* data.decimal"),
        ('x,y\n1.5,"1,23,4"\n', "line 2, column 'y'"),
        ("x,y\n1,1e999\n", "line 2, column 'y': .*infinite"),
        ("x,y\n1,-inf\n2,\n3,1 000\n", "line 2, column 'y': '-inf'"),
        ('t,x,y\n"a\nb",1,2\n\nc,1,z\n', "line 5, column 'y'"),
        ('y,t\n1,"a\n2,b\n3,c\n', "line 2: .*quotation"),
        ("x,yy\n1,2\n", "line 1: there is no column 'y'; did you mean yy"),
        ("x,Y,Y\n1,2,3\n", "columns 2 and 3 both match"),
        ("1,2\n3,4\n", "add a row of column names"),
        ("x,y\n", "no rows"),
        ("x,y", "no rows"),
        ("", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not .* text"),
        (b"PK\x03\x04junk", "workbook"),
        (b"PAR1\x15junk", "Parquet"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text, "xy" if "x" in str(text) else "y")


@settings(quick, max_examples=300)
@given(
    st.text('xy1,;."\n\r\t -e', max_size=30),
    st.sampled_from(["", "x,y\n", "y\n"]),
    st.sampled_from(["drop", "keep", "number"]),
)
def test_any_text_gives_a_table_or_a_message(text, header, others):
    try:
        assert read(header + text, "y", others=others).frame.y.dtype == np.float64
    except InputError as error:
        assert str(error).startswith("input")


def test_lone_carriage_returns_count_as_lines():
    assert read("x,y\r\r\n1,2\r\r\n\r\r\n3,4\r\r\n").lines.tolist() == [3, 7]


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_file_cut_off_within_quotes_is_refused(end):
    with pytest.raises(InputError, match=r"line 3.*quotation"):
        read('x,y,z\n"1","2",a\n"3","4","b' + end)
