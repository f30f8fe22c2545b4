import csv
import gzip
import io
import lzma
import unicodedata
import zipfile

import openpyxl
import pytest
from commands import SHARED, needs_shared, write
from hypothesis import given
from hypothesis import strategies as st

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.text.words import normalise
from preprocess.readers.base import MAX_LINE, ReadOptions
from preprocess.readers.sources import find_sources

ROWS = [
    ("Saya suka kopi, bukan teh.", "Aku seneng kopi; dudu tèh."),
    ('"Ya," katanya.', '"Iyo," jaréné.'),
    ("Dua baris", "Rong larik"),
]


def read(*paths, **options):
    (source,) = find_sources(paths, ReadOptions(**options))
    rows = [tuple(map(normalise, row)) for row in source.rows()]
    return source.languages, [row for row in rows if any(row)]


def table(rows, header=("ind", "jav"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


TABLES = {
    "plain.csv": table(ROWS, lineterminator="\n"),
    "semicolons.csv": table(ROWS, delimiter=";"),
    "hint.csv": "sep=;\r\n" + table(ROWS, delimiter=";"),
    "mark.CSV": "\ufeff" + table(ROWS),
    "old-mac.csv": table(ROWS, lineterminator="\r"),
    "title.csv": "My corpus,\nIndonesian,\n,\n" + table(ROWS),
    "gaps.csv": table([("", ""), ROWS[0], (), *ROWS[1:], ("", "")]),
    "extra.csv": table(
        [(n, f"s-{n}", *row, "ok") for n, row in enumerate(ROWS)], ("No", "id", "INDONESIAN", "jv_ID", "label")
    ),
    "remarks.csv": table([(*row, "perlu dicek", "Solo") for row in ROWS], ("Indo", "Basa Jawa", "Ket", "Kota")),
    "break.csv": table([*ROWS[:2], ("Dua\nbaris", "Rong\r\nlarik")]),
    "decomposed.csv": unicodedata.normalize("NFD", table(ROWS)).rstrip(),
    "quoted.tsv": table(ROWS, delimiter="\t"),
    "quoted-break.tsv": table([*ROWS[:2], ("Dua\nbaris", "Rong larik")], delimiter="\t"),
    "unquoted.tsv": "id\tjv\n" + "".join(f"{a}\t{b}\n" for a, b in ROWS),
    "from-excel.txt": table(ROWS, delimiter="\t"),
    "ind-jav.txt": table(ROWS, delimiter="\t"),
    "failed-formulas.csv": table([*ROWS, ("#N/A", "#NAME?")]),
    "still-to-do.csv": table([(*row, "") for row in ROWS], ("Indonesia", "Jawa", "Madura")),
    "placeholders.csv": table([*ROWS, (" - ", "?"), ("N/A", "—")]),
    "packed.csv.gz": gzip.compress(table(ROWS).encode()),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_people_save_them(tmp_path, name):
    assert read(write(tmp_path / name, TABLES[name])) == (["ind", "jav"], ROWS)


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Sentences")
    for row in (["Corpus"], [], ["No", "Indonesia", "Jawa"], *([n, *row] for n, row in enumerate(ROWS))):
        sheet.append(row)
    book.save(tmp_path / "corpus.xlsx")
    assert read(tmp_path / "corpus.xlsx") == (["ind", "jav"], ROWS)


def test_a_libreoffice_workbook(tmp_path):
    def row(cells, attributes=""):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row {attributes}>{''.join(map(cell.format, cells))}</table:table-row>"

    number = '<table:table-cell office:value-type="float" office:value="1945" table:number-columns-repeated="2"/>'
    rows = '<table:table-column table:number-columns-repeated="2"/><table:table-column table:visibility="collapse"/>'
    rows += row(["Corpus"]) + row(["Indonesia", "Jawa", "Sunda"])
    rows += row(["lama", "lawas"], 'table:visibility="collapse" table:number-rows-repeated="2"')
    rows += "".join(row([*cells, "heubeul"]) for cells in ROWS) + f"<table:table-row>{number}</table:table-row>"
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:spreadsheet {spaces}><table:table table:name="A">{rows}</table:table>'
        "</office:spreadsheet>",
    }
    assert read(write(tmp_path / "a.ods", zipped(**members))) == (["ind", "jav"], [*ROWS, ("1945", "1945")])


def test_a_column_with_no_header_is_reported(tmp_path):
    (source,) = find_sources([write(tmp_path / "a.csv", "ind,jav,,\na,b,c,\n")], ReadOptions())
    assert source.notes == [f"{tmp_path / 'a.csv'}: skipped the columns number 3"]


def test_a_language_that_no_table_knows_is_pointed_out(tmp_path):
    path = write(tmp_path / "a.csv", table([(*row, f"{row[0]} do") for row in ROWS], ("ind", "jav", "Batak")))
    assert "Batak holds sentences. To use it" in find_sources([path], ReadOptions())[0].notes[1]
    assert read(path, languages=("ind", "Batak"))[0] == ["ind", "Batak"]


def test_a_stray_quote_in_a_tsv_swallows_nothing(tmp_path):
    rows = [('"satu', "siji"), ('dua"', "loro")]
    assert read(write(tmp_path / "a.tsv", "ind\tjav\n" + "".join(f"{a}\t{b}\n" for a, b in rows)))[1] == rows


@pytest.mark.parametrize(
    ("pattern", "encode"),
    [
        ("train.{}", lambda text: text.encode()),
        ("{}_Latn.dev", lambda text: ("\ufeff" + text.replace("\n", "\r\n").rstrip()).encode()),
        ("data_{}.txt", lambda text: "".join(f"{n}\t{line}\n" for n, line in enumerate(text.splitlines())).encode()),
        ("c.id-jv.{}.xz", lambda text: lzma.compress(text.encode())),
    ],
)
def test_line_aligned_files(tmp_path, pattern, encode):
    sides = zip(("ind", "jav"), zip(*ROWS, strict=True), strict=True)
    paths = [write(tmp_path / pattern.format(name), encode("\n".join(lines) + "\n")) for name, lines in sides]
    assert read(*paths) == read(tmp_path) == (["ind", "jav"], ROWS)


def test_only_a_line_feed_ends_a_line(tmp_path):
    paths = write(tmp_path / "a.ind", "a\rb\u2028c\x85d\x0ce\nf\n"), write(tmp_path / "a.jav", "1\n2\n")
    assert read(*paths)[1] == [("a b c d e", "1"), ("f", "2")]


def test_tmx(tmp_path):
    unit = '<tu><tuv xml:lang="id-ID"><seg>a <bpt>&lt;b&gt;</bpt><hi>b</hi> c</seg></tuv>'
    unit += '<tuv lang="JV"><seg>d</seg></tuv></tu>'
    assert read(write(tmp_path / "m.tmx", f"<tmx><body>{unit}</body></tmx>")) == (["ind", "jav"], [("a b c", "d")])


def test_named_columns_and_other_encodings(tmp_path):
    path = write(tmp_path / "mt-jav-train.csv", table(ROWS, ("src", "tgt")).encode("cp1252"))
    assert read(path, columns={"src": "ind", "tgt": "*"}, encoding="cp1252") == (["ind", "jav"], ROWS)


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in members.items():
            file.writestr(name, text)
    return archive.getvalue()


REFUSED = {
    "empty.csv": ("", "is empty"),
    "unnamed.csv": (table(ROWS, ("src", "tgt")), "--columns"),
    "words.csv": (
        table([("rumah", "omah")] * 9 + [("dan", "lan"), ("air", "banyu")], ("kata", "arti")),
        "words.csv:1: ",
    ),
    "cut.ods": ("not a workbook", "damaged"),
    "cut.csv.bz2": ("not packed", "cut.csv.bz2 is damaged"),
    "twice.csv": (table(ROWS, ("Javanese", "jv")), "name one language"),
    "latin.csv": (table(ROWS).encode("cp1252"), r"latin.csv:2: .*--encoding"),
    "wide.tsv": (table(ROWS, delimiter="\t").encode("utf-16"), r"wide.tsv:1: .*--encoding"),
    "comma.csv": ("ind,jav\na,b\nc, d,e\n", "comma.csv:3: found 3 cells"),
    "open.csv": ('ind,jav\na,b\n"c,d\ne,f\n', "open.csv:3: a quotation mark"),
    "long.csv": ("ind,jav\n" + "a" * (MAX_LINE + 9), "long.csv:2: the line is longer"),
    "old-mac.ind": ("satu dua\rtiga\r", "carriage return"),
    "alone.ind": ("a\n", "no translation"),
    "notes.txt": ("a\n", "Cannot tell the language"),
    "cut.csv.gz": (gzip.compress(table(ROWS).encode())[:-20], "cut short"),
    "cut.xls": (b"\x09\x08\x10\x00\x00\x06\x05\x00" + bytes(14), "damaged"),
    "cut.xlsx": ("not a workbook", "damaged"),
    "escape.zip": (zipped(**{"../a.ind": "a", "a.jav": "b"}), "points outside"),
    "bomb.zip": (zipped(**{"a.ind": bytes(11 * 10**7)}), "above the limit"),
    "laughs.tmx": ('<!DOCTYPE tmx [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><tmx>&b;</tmx>', "entities"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_get_their_cause(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(UserError, match=message):
        read(write(tmp_path / name, content))


def test_a_column_that_starts_late_is_kept(tmp_path):
    languages, rows = read(write(tmp_path / "a.csv", "ind,jav,mad\n" + "a,b,\n" * 300 + "a,b,c\n"))
    assert languages == ["ind", "jav", "mad"] and rows[-1] == ("a", "b", "c")


def test_ids_that_disagree_are_refused(tmp_path):
    with pytest.raises(UserError, match="ids differ on line 2"):
        read(write(tmp_path / "a.ind", "1\ta\n2\tb\n"), write(tmp_path / "a.jav", "1\ta\n3\tb\n"))


cells = st.text("aé漢 ,;\"'\n|", min_size=1, max_size=12).map(lambda text: f"x{text}y")


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"])
)
def test_any_spreadsheet_reads_back(tmp_path_factory, rows, delimiter, end):
    path = write(tmp_path_factory.getbasetemp() / "any.csv", table(rows, delimiter=delimiter, lineterminator=end))
    assert read(path)[1] == [tuple(map(normalise, row)) for row in rows]


@needs_shared
@pytest.mark.parametrize(
    ("path", "languages", "rows"),
    [
        ("nusax/train.csv", "ind ace bjn eng mad nij sun ban bug jav min bbc", 500),
        ("nusax/lexicon/balinese.csv", "ind ban", 1063),
        ("nusawrites/nusa_kalimat-mt-mad-valid.csv", "ind mad", 849),
        ("massive/dev.tsv", "eng ind msa jpn jav", 2033),
        ("ntrex", "ind jpn msa eng", 1997),
        ("talpco", "eng ind jpn msa", 1372),
        ("flores101/devtest", "eng ind jpn msa", 1012),
        ("flores200/dev", "ace_Arab ace_Latn ban eng ind jav jpn sun msa", 997),
        ("tico19/all.en-ms.tmx", "eng msa", 3071),
    ],
)
def test_real_corpora(path, languages, rows):
    found, text = read(SHARED / path, columns={"ind_text": "ind", "tgt_text": "*"})
    assert ([name for name in found if name in languages.split()], len(text)) == (languages.split(), rows)
    assert found == languages.split() or (SHARED / path).is_dir()  # a folder may have more
