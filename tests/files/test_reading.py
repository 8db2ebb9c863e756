import gzip
import io
import re
import warnings
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest

from featsel_mlflow import InputError, InputWarning, read_table
from featsel_mlflow.tables import limits

rng = np.random.default_rng(0)
CLEAN = pd.DataFrame({
    "coût": (3000 * rng.normal(size=60)).round(2),
    "count": rng.integers(0, 5000, 60),
    "town": rng.choice(["Orléans", "Paris, TX", "São Paulo"], 60),
    "gappy": np.where(np.arange(60) % 7 == 3, np.nan, rng.random(60).round(4)),
    "y": rng.choice(["no", "yes"], 60),
})  # fmt: skip
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
GROUPED = CLEAN.assign(coût=CLEAN.coût.map("{:,.2f}".format), count=CLEAN["count"].map("{:,}".format))
SWAP = str.maketrans(".,", ",.")
EUROPEAN = GROUPED.assign(**{name: GROUPED[name].str.translate(SWAP) for name in ("coût", "count")})

SAVED = {
    "semicolons": CLEAN.to_csv(index=False, sep=";"),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "thousands": GROUPED.to_csv(index=False),
    "european thousands": EUROPEAN.to_csv(index=False, sep=";", decimal=","),
    "currency": CLEAN.assign(coût=CLEAN.coût.map("{:.2f} €".format)).to_csv(index=False),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "windows-1252": TEXT.encode("cp1252"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "title": "Export of 3 May, final\n\n" + TEXT,
    "padded title": "Export,,,,\n,,,,\n" + TEXT,
    "sep line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "empty rows": TEXT.replace("\n", "\n\n,,,,\n", 5) + ",,,,\n  \n",
    "empty columns": TEXT.replace("\n", ",,\n"),
    "closing delimiter": TEXT.replace("\n", ",\n").replace(",\n", "\n", 1),
    "spaces": CLEAN.to_csv(index=False, sep=";").replace(";", " ; "),
    "spaces before quotes": CLEAN.to_csv(index=False, sep="|", quoting=2).replace("|", ", "),
    "question marks": CLEAN.to_csv(index=False, na_rep="?"),
    "spreadsheet errors": CLEAN.to_csv(index=False, na_rep="#DIV/0!"),
    "saved index": CLEAN.to_csv(),
    "row names from R": CLEAN.to_csv(index_label=False),
    "comments": "# Measured hourly, at the coast, by hand, twice\n#\n# a, b, c, d, e\n" + TEXT,
    "a title with commas": "Sales, by town, in euros, final\n" + TEXT,
    "aligned by spaces": CLEAN.fillna({"gappy": -1})
    .assign(town=CLEAN.town.map('"{}"'.format))
    .to_string(index=False)
    .replace("-1.0000", "NA"),
    "joined files": CLEAN[:20].to_csv(index=False) + CLEAN[20:].to_csv(index=False),
}


with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
    archive.writestr("t.csv", TEXT)
    archive.infolist()[0].flag_bits |= 1
ENCRYPTED = packed.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    with warnings.catch_warnings(action="error"):
        pd.testing.assert_frame_equal(read(SAVED[form]), CLEAN)


@pytest.mark.parametrize(
    "name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip", "t.parquet", "t.feather", "t.xlsx", "folder"]
)
def test_other_formats(tmp_path, name):
    path = tmp_path / name
    if name == "folder":
        path.mkdir()
        CLEAN[:30].to_parquet(path / "0.parquet")
        CLEAN[30:].to_parquet(path / "1.parquet")
    else:
        getattr(
            CLEAN,
            {".parquet": "to_parquet", ".feather": "to_feather", ".xlsx": "to_excel"}.get(
                path.suffix, "to_csv"
            ),
        )(path)
    pd.testing.assert_frame_equal(read_table(path), CLEAN)


def test_zstandard(read):
    pd.testing.assert_frame_equal(read(pa.compress(TEXT.encode(), "zstd", asbytes=True), "t.csv.zst"), CLEAN)


def test_no_header(read):
    with pytest.warns(InputWarning, match="no header"):
        frame = read(CLEAN.to_csv(index=False, header=False))
    pd.testing.assert_frame_equal(frame, CLEAN.set_axis([f"column_{at}" for at in range(1, 6)], axis=1))


@pytest.mark.parametrize(
    "names", [["0", "1", "2", "3"], ["2019", "2020", "2021", "2022"], ["850.5", "852", "861", "fat"]]
)
def test_a_header_of_numbers(read, names):
    assert list(read(pd.DataFrame(rng.random((20, 4)), columns=names).to_csv(index=False))) == names


def test_lines_that_leave_out_their_last_empty_cells(read):
    with pytest.warns(InputWarning, match="1 line ended early, starting with line 3"):
        assert read("a,b,c\n1,2,3\n4,5\n6,7,8\n").c.isna().tolist() == [False, True, False]


def test_a_row_of_totals_is_left_out(read):
    with pytest.warns(InputWarning, match="row of totals"):
        pd.testing.assert_frame_equal(read(TEXT + "Total,9000,,,\n"), CLEAN)


def test_a_common_word_beside_a_few_numbers_is_a_label(read):
    with pytest.warns(InputWarning, match="read as categories"):
        assert set(read("a,y\n" + "1,0\n2,1\n3,unknown\n" * 9).y) == {"0", "1", "unknown"}


def test_repeated_names(read):
    assert list(read("a,a,a.1,a\n1,2,3,4\n")) == ["a", "a.2", "a.1", "a.3"]


def test_a_stray_word_is_named_and_the_column_stays_numeric(read):
    with pytest.warns(InputWarning, match=r"'count' holds numbers, so 'ten' \(1 cell\)"):
        frame = read(CLEAN.astype(object).assign(count=["ten", *CLEAN["count"][1:]]).to_csv(index=False))
    assert frame["count"].isna().tolist() == [True] + [False] * 59


def test_dates_and_booleans(read):
    frame = read("iso,day_first,flag\n2024-01-31,31/01/2024,TRUE\n2024-02-01,01/02/2024,false\n")
    assert (
        frame.iso.tolist()
        == frame.day_first.tolist()
        == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]
    )
    assert frame.flag.tolist() == [True, False]


def test_settings_override_guesses(read, tmp_path):
    assert read("a,b\nЖук,1\nПаук,2\n".encode("cp1251"), encoding="cp1251").a[0] == "Жук"
    frame = read("a;b\n-200,0;NA\n1,5;x\n", missing="-200")
    assert frame.a.isna().tolist() == [True, False] and frame.b[0] == "NA"
    assert read("a;b\n1,234;x\n2,500;y\n", decimal="comma").a.tolist() == [1.234, 2.5]
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="cover", index=False, header=False)
        CLEAN.to_excel(book, sheet_name="first")
        CLEAN[:5].to_excel(book, sheet_name="second")
    assert len(read_table(tmp_path / "book.xlsx")) == 60
    assert len(read_table(tmp_path / "book.xlsx", sheet="second")) == 5
    with pytest.raises(InputError, match="Did you mean 'second'"):
        read_table(tmp_path / "book.xlsx", sheet="secnd")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "empty"),
        ("a,b\n", "t.csv", "no rows"),
        (TEXT + "12.5,3", "t.csv", "Line 62 has 2 cells"),
        ("a;b\n1,234;x\n2,500;y\n", "t.csv", "decimals or thousands"),
        ("Dear reader\nthis is a letter\n", "t.csv", "not a table"),
        (bytes(range(256)) * 9, "t.csv", "not text|binary"),
        (gzip.compress(TEXT.encode())[:-40], "t.csv.gz", "cut short"),
        (CLEAN.to_parquet()[:-40], "t.parquet", "cut short"),
        (TEXT, "t.xlsx", "damaged"),
        (ENCRYPTED, "t.zip", "encrypted"),
        (
            CLEAN.assign(y=pd.Timestamp("2024-01-01 10:00"))[["y", "count"]].to_string(index=False),
            "t.txt",
            "a cell seems to hold a space",
        ),
        (
            "a,n,y\n" + '1,"two\nlines",0\n1,"big,0\n\n' + "1,x,0\n" * 9 + '1,32",0\n',
            "t.csv",
            "quote on line 4",
        ),
        ("a b c\n" + "1 2 3\n" * 9 + "1   3\n4 5 6\n", "t.txt", "Line 11 has 2 cells"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_gets_an_error_that_names_the_cause(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_limits_refuse_before_reading(read, monkeypatch):
    with pytest.raises(InputError, match="limit is 200,000"):
        read("a," * limits.MAX_COLUMNS + "a\n" + "1," * limits.MAX_COLUMNS + "1\n")
    with pytest.raises(InputError, match=r"GiB is free\. Pass fewer rows"):
        limits.check_memory(2**60, "Reading it")


@pytest.mark.filterwarnings("ignore::featsel_mlflow.errors.InputWarning")
def test_files_as_published_have_their_shapes_and_run(shared):
    from featsel_mlflow import FeatureSearch

    folder = shared / "data/as_published"
    for about in pd.read_csv(folder / "SOURCES.tsv", sep="\t").itertuples():
        frame = read_table(folder / about.file)
        assert frame.shape == (about.rows, about.columns), about.file
        target = about.target if about.target in frame else frame.columns[-1]
        assert FeatureSearch(target=target, trials=1, thresholds=0.9, folds=2).fit(frame).features_


@pytest.mark.parametrize("rows", [200, 400_000])
@pytest.mark.parametrize(
    "strays",
    [
        {80: '1,"12 inch'},
        {80: '"1,pipe'},
        {80: '1,"12 inch', 81: '1,"3 inch'},
        {80: '1,"x', 150: '1,12"'},
        {-1: '1,"x'},
    ],
    ids=["last cell", "first cell", "two", "closed by chance", "last line"],
)
def test_a_stray_quote_is_named_by_its_line(read, rows, strays):
    strays = {at % rows: text for at, text in strays.items()}
    with pytest.raises(InputError, match=f"quote on line {min(strays) + 2:,} "):
        read("x,y,note\n" + "".join(f"{row},{strays.get(row, '0,pipe')}\n" for row in range(rows)))


def test_cells_of_several_lines_are_no_stray_quotes(read):
    table = CLEAN.assign(
        town=[f'{at} "Main" St, Apt 2\nParis, TX\n' * (at % 4 + 1) + "US" for at in range(60)]
    )
    pd.testing.assert_frame_equal(read(table.to_csv(index=False)), table)


def test_lines_that_do_not_fit_keep_their_places(read):
    lines = ["a,b,c", "1,2,3", "", '4,"5"', "# checked", "6,7,8,,", "9", "10,11,12"]
    with (
        pytest.warns(InputWarning, match="starting with line 4"),
        pytest.warns(InputWarning, match="1 comment.*line 5"),
    ):
        frame = read("\n".join(lines))
    assert frame.fillna(0).to_numpy().tolist() == [[1, 2, 3], [4, 5, 0], [6, 7, 8], [9, 0, 0], [10, 11, 12]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("#,name,power\n1,Ant,45\n2,Bee,60\n", ["#", "name", "power"]),
        ("# made today\n#id,x\n1,2.5\n2,3.5\n", ["#id", "x"]),
        ("# of kids,name\nnone,a\nnone,a\nsome,a\n", ["# of kids", "name"]),
        ("# x y\n1.5 2.5\n3.5 4.5\n", ["x", "y"]),
        ("colour,n\n#ff0000,1\n#N/A,2\n#abc,3\n", ["colour", "n"]),
    ],
)
def test_a_header_or_a_value_may_begin_with_a_hash(read, text, names):
    frame = read(text)
    assert list(frame) == names and len(frame) == len(text.splitlines()) - 1 - text.count("today")


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        CLEAN[:5].to_excel(book, sheet_name="lookup")
        CLEAN.to_excel(book, sheet_name="data")
        book.book["lookup"].sheet_state, book.book.active = "hidden", 1
    assert [len(read_table(tmp_path / "book.xlsx", sheet=sheet)) for sheet in (None, "lookup")] == [60, 5]


def test_a_small_archive_of_a_huge_table_is_refused_before_it_is_unpacked(read):
    member = gzip.compress(b"1,2\n" * 25_000_000)
    with pytest.raises(InputError, match="GiB is free"):
        read(member * (psutil.virtual_memory().total // 100_000_000), "t.csv.gz")


def test_a_web_address_is_fetched_and_its_token_stays_out_of_errors(tmp_path):
    (tmp_path / "t.csv").write_text(TEXT, "utf-8")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://me:hunter2@127.0.0.1:{server.server_port}"
        pd.testing.assert_frame_equal(read_table(f"{site}/t.csv?token=opensesame"), CLEAN)
        with pytest.raises(InputError, match="404") as absent:
            read_table(f"{site}/no.csv?token=opensesame")
        server.shutdown()
    with pytest.raises(InputError, match="Cannot fetch") as closed:
        read_table(f"{site}/t.csv?token=opensesame")
    assert not re.search("hunter2|opensesame", f"{absent.value}{closed.value}")
