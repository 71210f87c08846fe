import datetime
import io
import math

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from seqrl_cli.contract import InputError
from seqrl_cli.tables import sources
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
    ("text", "options", "expected"),
    [
        ("y\n1,5\n2\n", {}, [1.5, 2]),
        ("y\n1.234\n2.345\n", {}, [1.234, 2.345]),
        ("y\n1,234\n", {"decimal": ","}, [1.234]),
        ("y\n1,234\n", {"decimal": "."}, [1234]),
        ("y\n1,234\n1,234,567\n", {}, [1234, 1234567]),
        ("x;y\n1;1.234\n1;0.125\n", {}, [1.234, 0.125]),
        ("x\ty\n1\t1.234\n1\t2,5\n", {}, [1234, 2.5]),
        ("y\n1\n2\n\nSource: us\n", {}, [1, 2]),
        ("x,y\n1,\n2,NA\n3,.\n4,#N/A\n5, n/a\n", {}, [NAN] * 5),
        ("x;y\n1;-200\n2;-200,0\n3;x\n4;1,5\n", {"missing": ["-200", "X"]}, [NAN] * 3 + [1.5]),
        ("y\ninf\n1\n", {"missing": ["inf"]}, [NAN, 1]),
        ("id,y\nOslo,1\nNew York,\n", {}, [1, NAN]),
        ("id,y\nTotal,1\nTotal,2\n", {}, [1, 2]),
        ("Y,y\n1,2\n", {}, [2]),
        ("x, Y \n1,2\n", {}, [2]),
        ("sep=;\nx;y\n1;2\n", {}, [2]),
        ("x  y\n1   2\n", {"separator": " "}, [2]),
        ("x\ty\n1\t2\n", {"separator": "tab"}, [2]),
        ("x,y\n1,2\n".encode("utf-16-le"), {"encoding": "UTF-16LE"}, [2]),
    ],
)
def test_values(text, options, expected):
    assert_columns(read(text, "yy", **options), y=expected)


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


def test_bad_sources(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 3)
    (tmp_path / "big.csv").write_text("y\n1\n")
    for source, message in [
        (None, "input table is needed"),
        (tmp_path, "cannot read"),
        (tmp_path / "absent.csv", "cannot read"),
        (tmp_path / "big.csv", "over the limit"),
        (io.BytesIO(b"y\n1\n"), "over the limit"),
        ([[1, 2]], "needs 1 values"),
        ([[1], [2, 3]], "equal length"),
        ([], "no rows"),
        (io.StringIO("y"), "binary mode"),
        ({"y": [1], "z": [1, 2]}, "not a table"),
        ({"y": [1, math.inf]}, "row 2, column 'y'"),
        ({"y": [[1], [2]]}, "column 'y'"),
        ({"y": pd.to_datetime(["2024-01-01"])}, "not a number"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(source, ["y"])


def test_encodings():
    assert_columns(read("я\n1\n".encode("cp1251"), "я", encoding="Windows-1251"), я=[1])
    for code in ["utf-8", "cp1252"]:
        assert list(read("Température °C\n1\n".encode(code), "", others="number").frame) == ["Température °C"]
    with pytest.raises(InputError, match=r"data\.encoding"):
        read(CLEAN, encoding="nonsense")


def test_other_columns(caplog):
    text = ",a,y,b,a,\n0, 1.50,2,,3,\n"
    kept = read(text, "y", others="keep").frame
    assert list(kept) == ["(column 1)", "a", "y", "b", "a (column 5)"]
    assert kept.iloc[0].tolist() == ["0", " 1.50", 2, "", "3"]
    assert read(text, "", others="number").frame.to_numpy().tolist() == [[1.5, 2, 3]]
    assert "left out column 1" in caplog.text


@pytest.mark.parametrize("text", ["Title\n\nx;y\n1,5;2,5\n3,5;4\n", "x,y\n1.5,2.5\n3.5,4"])
def test_no_names_given(text):
    assert_columns(read(text, "", others="number"), x=[1.5, 3.5], y=[2.5, 4])


def test_lone_column_of_decimal_commas_with_no_names_given():
    assert_columns(read("y\n1,5\n2,5\n", "", others="number"), y=[1.5, 2.5])


def test_series_in_rows_may_differ_in_length():
    table = read("id,a,b\nH1,1,2\nH2,3\n", "", ["id"], "number")
    assert_columns(table, id=["H1", "H2"], a=[1, 3], b=[2, NAN])


@pytest.mark.parametrize(
    ("text", "expected"), [('y\n\n1\n\n""\n2\n3\n\n', [1, NAN, NAN, 2, 3]), ("y\n\n1\n\n2\n\n", [1, 2])]
)
def test_a_blank_within_a_lone_column_is_a_missing_value(text, expected):
    assert_columns(read(text, "y"), y=expected)


def test_complete_counts_rows_and_keeps_places(caplog):
    table = read("Title\nx,y\n1,\n\n2,3\n").complete(["x", "y"])
    assert table.matrix(["y", "x"]).tolist() == [[3, 2]]
    assert table.where(0) == "input, line 5"
    assert "dropped 1 of 2 rows" in caplog.text
    with pytest.raises(InputError, match="every row"):
        read("x,y\n1,\n").complete(["y"])


def test_late_cells_settle_the_mark_and_keep_their_line():
    text = "x;y\n" + "1234567;1,234\n" * 90_000
    assert read(text + "1;2,5\n").frame.y[0] == 1.234
    with pytest.raises(InputError, match="line 90002, column 'y'"):
        read(text + "1;?2\n", decimal=",")


def test_data_in_memory():
    assert_columns(read_table([["007", 1], [8, None]], ["y"], ["id"]), id=["007", "8"], y=[1, NAN])
    assert_columns(read_table(np.array([1, NAN, 2]), ["y"]), y=[1, NAN, 2])
    assert_columns(read_table({"Y": [1.234, "2,5"]}, ["y"]), y=[1.234, 2.5])
    assert_columns(read_table({"x": [1, None, 2], "y": [None, None, 3]}, ["y"]), y=[NAN, 3])
    assert read_table(np.ones((2, 3)), others="number").frame.shape == (2, 3)
    frame = pd.DataFrame({"y": [1, 2]}, pd.date_range("2024-01-01", periods=2, name="t"))
    assert read_table(frame, ["y"], ["t"]).frame.t.tolist() == list(frame.index)


def test_workbook(tmp_path):
    stamps = [datetime.datetime(2024, 1, 1), datetime.datetime(2024, 1, 1, 12)]
    rows = [["Title"], [], ["t", "id", 2024], [stamps[0], "007", 1.234], [stamps[1], 8, "2,5"]]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        for row, cells in enumerate([*rows, ["Source: the office"]]):
            sheet.write_row(row, 1, cells)
    table = read_table(tmp_path / "a.xlsx", ["2024"], ["t", "id"])
    assert table.frame.to_dict("list") == {"t": stamps, "id": ["007", "8"], "2024": [1.234, 2.5]}
    assert table.frame.t.dtype.kind == "M"
    assert table.where(1).endswith("a.xlsx, sheet Data, row 5")
    assert read_table(tmp_path / "a.xlsx", ["2024"], others="keep").frame.shape == (2, 3)
    with pytest.raises(InputError, match=r"data\.sheet"):
        read_table(tmp_path / "a.xlsx", ["y"], settings=TableSettings(sheet="Other"))


@quick
@given(
    st.lists(st.from_regex(r"-?[0-9]{1,25}\.[0-9]{4,30}(e-?[0-9]{1,2})?", fullmatch=True), min_size=1),
    st.sampled_from(".,"),
)
def test_numbers_are_correctly_rounded(cells, mark):
    text = "y\n" + "\n".join(cells).replace(".", mark)
    assert read(text, "y").frame.y.tolist() == [float(cell) for cell in cells]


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


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_empty_rows_and_a_footer_keep_the_fast_path(monkeypatch, end):
    monkeypatch.setattr("seqrl_cli.tables.delimited._Body._evened", None)
    lines = ["x,y", "", "1,2", ",", " , ", "3,4", "5,6", "", "Source: a survey", ",", ""]
    table = read(end.join(lines))
    assert_columns(table, x=[1, 3, 5], y=[2, 4, 6])
    assert table.lines.tolist() == [3, 6, 7]


def test_lone_carriage_returns_count_as_lines():
    assert read("x,y\r\r\n1,2\r\r\n\r\r\n3,4\r\r\n").lines.tolist() == [3, 7]


@pytest.mark.parametrize(
    "values",
    [
        *(np.array([1, 2], kind) for kind in [">f8", ">f4", ">i4", np.longdouble]),
        pd.arrays.SparseArray([1.0, 2]),
        pd.Categorical([1, 2]),
    ],
)
def test_unusual_arrays_are_read(values):
    assert_columns(read_table({"x": values}, ["x"]), x=[1, 2])


def test_a_frame_with_no_columns_is_refused():
    with pytest.raises(InputError, match="no columns"):
        read_table(pd.DataFrame(index=[1]), ["x"])


def workbook(*sheets, hidden=()):
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        for number, rows in enumerate(sheets):
            sheet = book.add_worksheet()
            for row, cells in enumerate(rows):
                sheet.write_row(row, 0, cells)
            sheet.hide() if number in hidden else sheet.activate()
    return stream.getvalue()


def test_a_workbook_reads_as_its_csv_would():
    assert_columns(read(workbook([["y"], [9]], [["y"], [1]], hidden=[0]), "y"), y=[1])
    assert_columns(read(workbook([["y"], [1], ["#N/A"], [], [2], [3]]), "y"), y=[1, NAN, NAN, 2, 3])
    assert_columns(read(workbook([["id"], [5901234123457]]), "", ["id"]), id=["5901234123457"])
    assert_columns(read(workbook([[1, 2.5], [2, 4]]), ["2"]), **{"2": [2.5, 4]})


@pytest.mark.parametrize("save", [lambda rows: "\n".join(map(",".join, rows)), workbook])
def test_an_id_with_other_rows_is_no_footer(save, caplog):
    rows = [["id", "y"], ["Total Oil", "1"], *[["b", "2"]] * 20_000, ["Total Oil", "3"]]
    assert read(save([*rows, ["Sum", "4"], ["Mean", "5"]]), "y").frame.y.iloc[-1] == 3
    assert "a footer of 2 rows: 'Sum'" in caplog.text


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("1,2.5\n2,4\n", [1, 2.5]),
        ("2024-01-05,7\n2024-01-06,8\n", ["2024-01-05", 7]),
        ("1.5,a\n2,a\n", [1.5, "a"]),
    ],
)
def test_with_no_header_columns_are_numbered(text, first):
    frame = read(text, "", others="any").frame
    assert (list(frame), frame.iloc[0].tolist()) == (["column 1", "column 2"], first)


@pytest.mark.parametrize("text", ["0,1\n5.5,6.5\n", "1,5\n2,7\n"])
def test_a_doubtful_first_row_is_asked_about(text):
    with pytest.raises(InputError, match="two ways"):
        read(text, "", others="any")


@pytest.mark.parametrize("rows", [100, 100_000])
def test_a_stray_byte_gets_its_line(rows):
    with pytest.raises(InputError, match=f"line {rows + 2}: byte 0xe9"):
        read(("y,t\n" + "1,thé à la crème\n" * rows).encode() + b"2,th\xe9\n", "y")


@pytest.mark.parametrize("word", ["café", "Zürich", "España"])
def test_a_stray_byte_in_a_small_file_gets_its_line(word):
    with pytest.raises(InputError, match="line 3: byte 0xe9"):
        read(f"name,y\n{word},1\n".encode() + b"th\xe9,2\n", "y")
    assert read(f"name,y\n{word},1\nthé,2\n".encode("cp1252"), "y", ["name"]).frame.name[0] == word


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be"])
def test_a_first_accent_may_come_late(encoding):
    text = (
        "\ufeff" * (encoding == "utf-16-be")
        + "t,y\n"
        + "plain,1\n" * 2000
        + "Zürich,2\n"
        + "plain,1\n" * 2000
    )
    assert read(text.encode(encoding), "y", ["t"]).frame.t[2000] == "Zürich"


def test_parquet_keeps_an_unnamed_index_of_dates():
    frame = pd.DataFrame({"y": [1.0, 2.0]}, pd.period_range("2024-01", periods=2, freq="M"))
    assert read(frame.to_parquet(), "y", others="keep").frame.date[1] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize("text", ["# of shop,x,y\na,1,2\n", "# Notes\n# shop;x;y\na;1;2\n", "x,y\n1,2\n\f\n"])
def test_a_commented_header_above_text_and_a_page_break(text):
    assert_columns(read(text), x=[1], y=[2])


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_file_cut_off_within_quotes_is_refused(end):
    with pytest.raises(InputError, match=r"line 3.*quotation"):
        read('x,y,z\n"1","2",a\n"3","4","b' + end)


def test_last_rows_of_words_do_not_each_cost_a_search_of_the_file(monkeypatch):
    monkeypatch.setattr("seqrl_cli.tables.delimited._Body._recurs", lambda *_: pytest.fail("searched"))
    table = read("id\n" + "".join(f"shop{i}\n" for i in range(50)), "", ["id"])
    assert len(table.frame) == 50


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("a,?,2\nb,1,3\nc,4,5\n", ["a", NAN, 2]),
        ("Ann,31,1.7\nBob,45,1.8\n", ["Ann", 31, 1.7]),
        ("?,2.5\n1,3\n4,5\n", [NAN, 2.5]),
        ("# 2024\n1.5\n2.5\n", [1.5]),
        ("# 2024-01-31\n1.5\n2.5\n", [1.5]),
    ],
)
def test_the_first_row_of_data_is_kept(text, first):
    np.testing.assert_equal(read(text, "", others="any").frame.iloc[0].tolist(), first)


@pytest.mark.parametrize("header", ["id,2001,2005,2006", "id,1,2,3", "id,400,410,420", "id,x,7,3", ",0,1,2"])
def test_numbers_may_name_columns(header):
    assert len(read(header + "\nAnn,1,5,2\nBob,4,3,6\n", "", others="any").frame) == 2


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("lines", ["y|1|# 2024|2|#|3|\x1a", 'x,y|a,1|# a "note, too|b,2|## 2024|c,3\x1a'])
def test_comments_among_the_data_leave_no_gap(lines, end):
    table = read(lines.replace("|", end), "y")
    assert_columns(table, y=[1, 2, 3])
    assert table.lines.tolist() == [2, 4, 6]


def test_a_label_or_a_quoted_line_is_no_comment():
    table = read('id,y\n"a\n# b\nc",1\n# of shops,2\n', "y", ["id"])
    assert_columns(table, id=["a\n# b\nc", "# of shops"], y=[1, 2])


def test_percentages_and_prices_are_the_numbers_written():
    table = read('p,d,k\n1.5%,$5.50,$\n-2 %,"-$1,200.25",$$\n0,NA,$\n', "", others="any")
    assert_columns(table, p=[1.5, -2, 0], d=[5.5, -1200.25, NAN], k=["$", "$$", "$"])
    assert_columns(read("x;y\n1,5 €;2\u00a0%\n"), x=[1.5], y=[2])
    for mixed in "y\n5%\n0.05\n", "y\n$5\n€5\n":
        with pytest.raises(InputError, match=r"line 3.*another unit"):
            read(mixed, "y")
