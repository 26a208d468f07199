"""Tables as people save them, read as `widemargin train` reads them."""

import csv
import gzip
import io
import tempfile
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from widemargin._cli.arguments import parse
from widemargin._cli.files import training_data

NAMES = ["length", "Größe"]
X = [[5.1, 1200.0], [-0.25, 3511.54], [7.0, 0.002], [1.5, 12.0]]
LABELS = ["café", "007", "café", "a b"]
BODY = "5.1,1200,café\n-0.25,3511.54,007\n7,2e-3,café\n1.5,12,a b\n"
CLEAN = "length,Größe,kind\n" + BODY
ALIGNED = "".join('{:>8} {:>8}   "{}"\n'.format(*line.split(",")) for line in CLEAN.splitlines())
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, options="", name="table.csv"):
        (path := tmp_path / name).write_bytes(content.encode() if type(content) is str else content)
        return training_data(parse(["train", str(path), "model", *options.split()]), "SVC")

    return read


def quoted(text):
    csv.writer(out := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(csv.reader(text.splitlines()))
    return out.getvalue()


def numbered(text):
    return "".join(f"{i or ''},{line}\n" for i, line in enumerate(text.splitlines()))


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(out := io.BytesIO(), row_group_size=5000)
    return out.getvalue()


PARQUET = parquet(**dict(zip(NAMES, np.transpose(X), strict=True)), kind=LABELS)
FORMS = {
    "clean": (CLEAN,),
    "no last break": (CLEAN.rstrip(),),
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n"),),
    "old mac": (CLEAN.replace("\n", "\r"),),
    "tabs": (CLEAN.replace(",", "\t"), "", "table.tsv"),
    "bars": (CLEAN.replace(",", "|"),),
    "semicolons": (CLEAN.replace(",", ";"),),
    "decimal commas": (GERMAN,),
    "grouped by commas": (CLEAN.replace("1200", '"1,200"').replace("3511.54", '"3,511.54"'),),
    "grouped by points": (GERMAN.replace("1200", "1.200").replace("3511", "3.511"),),
    "grouped by spaces": (GERMAN.replace("1200", "1\xa0200").replace("3511", "3 511"),),
    "minus sign": (CLEAN.replace("-0", "\N{MINUS SIGN}0"),),
    "decomposed accents": (CLEAN.replace("é", unicodedata.normalize("NFD", "é"), 1),),
    "quoted": (quoted(CLEAN),),
    "padded": (CLEAN.replace(",", " , "),),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n\n,,\n"),),
    "title": ("Field notes\n\n" + CLEAN,),
    "padded title": ("Field notes,,\n,,\n" + CLEAN,),
    "comment": ("# made in 2024\n" + CLEAN,),
    "numpy header": ("# " + CLEAN,),
    "excel hint": ("sep=;\n" + GERMAN,),
    "last delimiter": (CLEAN.replace("\n", ",\n"),),
    "row labels": (numbered(CLEAN),),
    "no extension": (CLEAN, "", "table"),
    "a name like a pattern": (CLEAN, "", "it's [1].CSV"),
    "compressed": (gzip.compress(CLEAN.encode(), mtime=0), "", "table.csv.gz"),
    "cp1252": (CLEAN.encode("cp1252"), "--encoding cp1252"),
    "utf-16": (CLEAN.replace(",", "\t").encode("utf-16"), "--encoding utf-16", "table.txt"),
    "aligned": (ALIGNED, "", "table.data"),
    "aligned, as asked": (ALIGNED.replace("  ", "\t "), "--delimiter space"),
    "target by name": (CLEAN, "--target KIND"),
    "parquet": (PARQUET, "", "table.parquet"),
    "parquet, no extension": (PARQUET, "", "table"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_read_alike(form, read):
    data = read(*FORMS[form])
    assert (data.X.tolist(), data.y.tolist(), data.names) == (X, LABELS, NAMES)


def test_a_table_without_names_keeps_its_first_row(read):
    data = read(BODY)
    assert (data.X.tolist(), data.y.tolist(), data.names) == (X, LABELS, None)
    assert read("5,1;p\n3,5;q\n").X.tolist() == [[5.1], [3.5]]
    assert read("5,1\t2,5\t0\n3,5\t1,5\t1\n").X.tolist() == [[5.1, 2.5], [3.5, 1.5]]
    data = read("b,1,x,true\na,2,y,FALSE\n", "--target 1 --ignore 3")
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 1], [2, 0]], ["b", "a"])


def test_names_may_be_numbers(read):
    assert read("400,410,kind\n1,2,0\n3,4,1\n").names == ["400", "410"]
    text = "400,410,kind\n" + "1,2,p\n3,4,q\n" * 5
    assert read(text, "--target kind").names == ["400", "410"]
    with pytest.raises(ValueError, match="--header"):
        read(text)


def test_numbers_between_spaces_are_a_table(read):
    for options in ("", "--delimiter space"):
        assert read("1.5 -2 0\n3 4 1\n", options, "table.txt").X.tolist() == [[1.5, -2], [3, 4]]
    assert read('1 2  3 4\t"a b"\n5  6 7 8\t"a b"\n', name="cars").X[:, 3].tolist() == [4, 8]


def test_a_first_row_of_words_is_data_if_they_recur(read):
    body = "red,small,p\nblue,small,q\nred,big,p\n"
    assert (read(body).names, len(read(body).y)) == (None, 3)
    assert read("colour,size,kind\n" + body).names == ["colour", "size"]
    assert len(read("?,red,p\n1,red,q\n2,blue,p\n").y) == 3
    with pytest.raises(ValueError, match="--header or --no-header"):
        read("green,tiny,p\n" + body)


def test_short_rows_are_reported(read):
    with pytest.warns(UserWarning, match="1 row.* fewer than 3 cells, from row 3"):
        assert read("y,a,b\np,1,2\nq,3\np,5,6\n", "--target y").X[1].tolist() == [3, 4, 1]


def test_nominal_attributes_are_categories(read):
    head = "@RELATION r\n@attribute n numeric\n@attribute g {1,2}\n@attribute c {p,q}\n@data\n"
    data = read(head + "1,1,p\n?,2,q\n3,1,q\n", name="weka")
    assert data.X.tolist() == [[1, 0, 1, 0], [2, 1, 0, 1], [3, 0, 1, 0]]


def test_a_parquet_file_has_its_own_columns(read, tmp_path, monkeypatch):
    (folder := tmp_path / "job=7").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    frame = pd.DataFrame(
        {"T": [1.5, 2], "t": [3.5, 4], "y": ["p", "q"]}, pd.Index([8, 9], name="id")
    )
    data = read(frame.to_parquet(), name="job=7/table.parquet")
    assert (data.names, data.layout.target_name, data.X[0].tolist()) == (
        ["T", "t"],
        "y",
        [1.5, 3.5],
    )
    assert read(frame.to_parquet(), "--target id", "table.parquet").y.tolist() == ["8", "9"]
    nested = parquet(s=[{"u": 1, "v": [2]}] * 2, b=[1.5, 2], y=["p", "q"])
    assert read(nested, "--ignore s", "table.parquet").names == ["b"]


def test_options_settle_what_is_ambiguous(read):
    text = "a;y\n1,234;p\n5;q\n"
    assert read(text, "--decimal ,").X.tolist() == [[1.234], [5]]
    assert read(text, "--decimal .").X.tolist() == [[1234], [5]]
    text = "0,1,2\n5,6,0\n7,8,1\n"
    assert (len(read(text, "--header").X), len(read(text, "--no-header").X)) == (2, 3)


def test_a_doubtful_number_that_other_cells_settle_is_reported(read):
    data = read("a;b;y\n1.234;0,5;p\n")
    assert (data.X.tolist(), data.notes[-1][:20]) == ([[1234, 0.5]], "Read '1.234' as 1234")


def test_long_tables_keep_their_order_and_every_bit(read):
    values = np.random.default_rng(0).normal(size=(3, 30_000))
    columns = dict(zip("abc", values, strict=True), y=np.arange(30_000))
    text = pl.DataFrame(columns).write_csv()
    for data in (read(parquet(**columns), name="table.parquet"), read(text)):
        assert_array_equal(data.X, values.T)
        assert_array_equal(data.y.astype(int), columns["y"])


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (CLEAN.replace("7,2", "\nred,2"), "", "Column 'length' holds numbers.*'red' in row 5"),
        (BODY.replace("2e-3", "1_2"), "", "Column 2 holds numbers.*'1_2' in row 3"),
        (BODY.replace("5.1", "#DIV/0!"), "", "Column 1 .*in row 1.*--missing '#DIV/0!'"),
        (CLEAN.replace("1200", "1e999"), "", "Column 'Größe' .*'1e999' in row 2"),
        (CLEAN.replace("1200", '"1,5"'), "", "Column 'Größe' .*'1,5' in row 2"),
        (ALIGNED.replace("1200", ""), "", "row 2: it has 2 cells between spaces"),
        ("@relation r\n@attribute s string\n@data\nx\n", "--format arff", "this ARFF file"),
        (CLEAN.replace("007", "007,9"), "", "row 3: it has 4 cells"),
        (CLEAN.replace("Größe", "length"), "", "2 columns are named 'length'"),
        (CLEAN.replace("Größe", ""), "", "column 2 has no name"),
        (CLEAN.replace("kind\n", "kind\ncm,g,-\n"), "", "'cm' in row 2.*'g' in row 2"),
        (CLEAN.replace("007", '"007'), "", "quote"),
        ("a;y\n1,234;p\n5;q\n", "", "row 2, column 'a': '1,234' is ambiguous"),
        ("0,1,2\n5,6,0\n7,8,1\n", "", "--header or --no-header"),
        (CLEAN, "--target sort", "no column 'sort'. Its columns are 'length', 'Größe', 'kind'"),
        (CLEAN.encode("cp1252"), "", "--encoding"),
        ("length,Größe,kind\n", "", "no rows"),
        ("", "", "no rows"),
        ("1\n2\n", "", "no features"),
        (b"PK\x03\x04", "", "Save the table as CSV"),
        (PARQUET[:-9], "--format parquet", "not a sound table"),
        ("1," * 30_000 + "1\n", "", "limit of 20,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_errors_give_file_place_and_cause(content, options, cause, read):
    with pytest.raises(ValueError, match=rf"(?s)table\.csv.*{cause}"):
        read(content, options)
