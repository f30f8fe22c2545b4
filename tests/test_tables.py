"""Tables that are laid out in other ways than one header over two columns."""

import csv
import io
import json
import random
from argparse import ArgumentParser

import openpyxl
import pytest
from commands import SHARED, needs_shared, serumpun, write

from fairseq_plugins.core.errors import UserError
from preprocess.readers.sources import all_sources, find_sources
from serumpun.commands.shared import add_reading, read_options

IND = ["Saya suka minum kopi.", "Dia pergi ke pasar.", "Rumah itu besar sekali."]
JAV = ["Aku seneng ngombé kopi.", "Dhèwèké lunga menyang pasar.", "Omah kuwi gedhé banget."]
SUN = ["Abdi resep nginum kopi.", "Manéhna indit ka pasar.", "Imah éta gedé pisan."]
IND_JAV, IND_SUN = list(zip(IND, JAV, strict=True)), list(zip(IND, SUN, strict=True))
WORDS = [("rumah", "omah"), ("kami", "kula"), ("dan", "karo"), ("Jawa", "Jawi"), ("dan", "lan"), ("air", "banyu")]


def options(*arguments):
    add_reading(parser := ArgumentParser())
    return read_options(parser.parse_args(arguments))


def read(paths, *arguments, finder=find_sources):
    sources = finder(paths if isinstance(paths, list) else [paths], options(*arguments))
    return {"-".join(s.languages): [tuple(map(str.strip, row)) for row in s.rows()] for s in sources}


def notes(path, *arguments):
    return "\n".join(note for source in all_sources([path], options(*arguments)) for note in source.notes)


def sheet(path, *rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
        return path
    csv.writer(text := io.StringIO()).writerows(rows)
    return write(path, text.getvalue())


def json_lines(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("between", [[], [()], [(), ("Part 2",), ("Language pair:", "Indonesian", "Sundanese")]])
def test_a_later_header_is_honoured(tmp_path, name, between):
    rows = [("Indonesian", "Javanese"), *IND_JAV[:2], *between, ("Indonesian", "Sundanese"), *IND_SUN]
    found = read(sheet(tmp_path / name, *rows, ("INDONESIAN", "Jawa"), IND_JAV[2]))
    assert {name: [row for row in rows if all(row)] for name, rows in found.items()} == {
        "ind-jav": IND_JAV,
        "ind-sun": IND_SUN,
    }


def test_later_headers_that_swap_move_or_replace_the_languages(tmp_path):
    rows = [("ind", "jav"), *IND_JAV, ("sun", "ind"), *zip(SUN, IND, strict=True)]
    rows += [("", "", "Jawa", "Sunda"), *(("", "", *pair) for pair in zip(JAV, SUN, strict=True))]
    found = read(sheet(tmp_path / "a.xlsx", *rows))
    assert {name: rows[0] for name, rows in found.items()} == {
        "ind-jav": IND_JAV[0],
        "sun-ind": (SUN[0], IND[0]),
        "jav-sun": (JAV[0], SUN[0]),
    }
    assert read(tmp_path / "a.xlsx", "--languages", "ind,jav") == {"ind-jav": IND_JAV}


def test_a_later_header_with_an_unknown_language_is_a_question(tmp_path):
    path = sheet(tmp_path / "a.csv", ("Indonesian", "Javanese"), *IND_JAV, ("Indonesian", "Batak"), *IND_SUN)
    with pytest.raises(UserError, match="line 5.*Batak holds sentences"):
        read(path)
    assert read(path, "--languages", "ind,jav,Batak") == {"ind-jav": IND_JAV, "ind-Batak": IND_SUN}


@pytest.mark.parametrize("header", [("Indonesia", "Jawa"), ("ind", "jav")])
def test_words_that_name_languages_are_no_header(tmp_path, header):
    assert read(sheet(tmp_path / "a.csv", header, *WORDS)) == {"ind-jav": WORDS}


@needs_shared
def test_no_row_of_a_real_dictionary_is_taken_for_a_header(tmp_path):
    for path in sorted((SHARED / "nusax/lexicon").glob("*.csv")):
        header, *rows = (row[1:] for row in csv.reader(path.read_text().splitlines()))
        random.Random(0).shuffle(rows)
        (found,) = read(sheet(tmp_path / "a.csv", header, *rows)).values()
        (bare,) = read(sheet(tmp_path / "a.csv", *rows), "--columns", "1=ind,2=other").values()
        assert len(found) == len(bare) == len(rows)


@pytest.mark.parametrize(
    "title",
    [
        [("Language pair:", "Indonesian", "Javanese")],
        [("Language pair:", "Indonesian", "Javanese"), ("Made by:", "Budi", "Sari"), ()],
        [("Korpus", "Indonesia", "Jawa"), ("Oleh", "Budi", "Sari")],
        [("Javanese", "Indonesian")],
    ],
)
def test_a_title_that_names_languages(tmp_path, title):
    path = sheet(tmp_path / "a.csv", *title, ("Indonesian", "Javanese", "Note"), *IND_JAV)
    assert read(path) == {"ind-jav": IND_JAV} and "above the header" in notes(path)


@pytest.mark.parametrize(
    "label", "no_urut is_done doc_id tgt_text no_hp to_do is_ok sentence_id No Tgl Kami mt ket pos".split()
)
@pytest.mark.parametrize("cell", ["12", "ya"])
def test_headers_that_are_not_languages(tmp_path, label, cell):
    rows = [(cell, *pair) for pair in IND_JAV]
    assert read(sheet(tmp_path / "a.csv", (label, "Indonesian", "Javanese"), *rows)) == {"ind-jav": IND_JAV}


@pytest.mark.parametrize("header", [("src_text", "tgt_text"), ("sl", "tl"), ("ST", "TT"), ("no_urut", "is_done")])
def test_a_header_that_is_not_plain_is_a_question(tmp_path, header):
    path = sheet(tmp_path / "a.csv", header, *IND_JAV)
    with pytest.raises(UserError, match="--columns"):
        read(path)
    assert read(path, "--columns", f"{header[0]}=ind,{header[1]}=jav") == {"ind-jav": IND_JAV}


@pytest.mark.parametrize("header", [("ind_text", "text_jv"), ("sentence_ind_Latn", "Kalimat Jawa"), ("id-id", "jv_ID")])
def test_headers_that_are_plain(tmp_path, header):
    assert read(sheet(tmp_path / "a.csv", header, *IND_JAV)) == {"ind-jav": IND_JAV}


@pytest.mark.parametrize("label", ["Minangkabau (koreksi)", "Revisi Minang", "min_v2", "Koreksi", "min"])
def test_two_columns_of_one_language(tmp_path, label):
    rows = zip(IND, JAV, [SUN[0], "", SUN[2]], strict=True)
    path = sheet(tmp_path / "a.csv", ("Bahasa Indonesia", "Minangkabau", label), *rows)
    with pytest.raises(UserError, match="--columns 3=min") as error:
        read(path)
    assert f"2 (Minangkabau) and 3 ({label})" in str(error.value)
    assert read(path, "--columns", "2=min") == read(path, "--columns", "3=-") == {"ind-min": IND_JAV}
    corrected = {"ind-min": [IND_SUN[0], (IND[1], ""), IND_SUN[2]]}
    assert read(path, "--columns", "3=min") == read(path, "--columns", f"{label}=min") == corrected
    assert read(path, "--columns", "3=min,2=min") == {"ind-min": [IND_SUN[0], IND_JAV[1], IND_SUN[2]]}


def test_what_is_hidden_is_skipped_and_reported(tmp_path):
    book = openpyxl.Workbook()
    for target in (book.active, book.create_sheet("Old")):
        for row in [("ind", "sun", "jav"), *zip(IND, SUN, JAV, strict=True)]:
            target.append(row)
    book["Old"].sheet_state = "hidden"
    book.active.row_dimensions[3].hidden = book.active.column_dimensions["B"].hidden = True
    book.save(path := tmp_path / "a.xlsx")
    assert [list(source.rows()) for source in find_sources([path], options())] == [IND_JAV[::2]]
    assert all(text in notes(path) for text in ("1 hidden row", "hidden columns sun", "hidden sheet Old"))


@pytest.mark.parametrize(
    "header",
    [
        ("src_lang", "tgt_lang", "source", "target"),
        ("sourceLanguage", "targetLanguage", "sourceString", "targetString"),
        ("text_1_name", "text_2_name", "text_1", "text_2"),
        ("from", "to", "text", "translation"),
        ("src", "tgt", "src_text", "tgt_text"),
    ],
)
def test_a_long_table_of_pairs(tmp_path, header):
    rows = [("ind", "jav", *IND_JAV[0]), *(("ind", "sun", *pair) for pair in IND_SUN), ("jav", "ind", JAV[1], IND[1])]
    expected = {"ind-jav": IND_JAV[:2], "ind-sun": IND_SUN}
    assert read(sheet(tmp_path / "a.csv", header, *rows)) == expected
    assert read(json_lines(tmp_path / "a.jsonl", (dict(zip(header, row, strict=True)) for row in rows))) == expected
    assert read(tmp_path / "a.csv", "--columns", f"{header[2]}=ind,{header[3]}=jav") == expected
    assert read(tmp_path / "a.csv", "--languages", "ind,sun") == {"ind-sun": IND_SUN}


def test_other_long_tables(tmp_path):
    path = tmp_path / "a.csv"
    rows = [*(("ind-jav", *pair) for pair in IND_JAV), *(("id-su", *pair) for pair in IND_SUN)]
    assert read(sheet(path, ("lang_pair", "source", "target"), *rows)) == {"ind-jav": IND_JAV, "ind-sun": IND_SUN}
    rows = [*((*pair, "Jawa") for pair in IND_JAV), (*IND_SUN[0], "Batak")]
    assert read(sheet(path, ("Indonesia", "Terjemahan", "Bahasa"), *rows)) == {"ind-jav": IND_JAV}
    assert "1 row in 'Batak'" in notes(path)
    rows = [*((n, "id-ID", text) for n, text in enumerate(IND)), *((n, "jv-ID", JAV[n]) for n in (2, 0, 1))]
    assert read(sheet(path, ("id", "locale", "text"), *rows)) == {"ind-jav": IND_JAV}
    with pytest.raises(UserError, match="two ind_ID rows have the id '0'"):
        read(sheet(path, ("id", "locale", "text"), *rows, rows[0]))
    assert read(sheet(path, ("ind", "jav", "language"), *((*pair, "Bali") for pair in IND_JAV))) == {"ind-jav": IND_JAV}


RECORDS = {
    "flat": [{"id": n, "ind": a, "jav": b} for n, (a, b) in enumerate(IND_JAV)],
    "nested": [{"id": "first one", "translation": {"id": a, "jv": b}} for a, b in IND_JAV],
    "lists": [{"translation": {"language": ["id", "jv"], "translation": pair}} for pair in IND_JAV],
}


@pytest.mark.parametrize("layout", RECORDS)
def test_data_sets_as_hugging_face_has_them(tmp_path, layout):
    import pyarrow.parquet

    records = RECORDS[layout]
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist(records), parquet := tmp_path / "train-00000-of-00001.parquet"
    )
    paths = [parquet, write(tmp_path / "list.json", json.dumps(records, indent=1))]
    paths += [json_lines(tmp_path / name, records) for name in ("a.jsonl", "a.json", "a.txt")]
    assert [read(path) for path in paths] == [{"ind-jav": IND_JAV}] * len(paths)


def test_a_file_of_records_for_each_language(tmp_path):
    def side(name, texts, ids=(1, 2, 3)):
        records = ({"id": n, "iso_639_3": name, "text": text, "topic": "x"} for n, text in zip(ids, texts, strict=True))
        return json_lines(tmp_path / f"{name}.jsonl", records)

    assert read([side("ind", IND), side("jav", JAV)]) == read(tmp_path) == {"ind-jav": IND_JAV}
    with pytest.raises(UserError, match="ids differ on line 2"):
        read([side("ind", IND), side("jav", JAV, (1, 3, 2))])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"ind": "a", "jav": "b"}\n{"ind": "a", ', "a.jsonl:2: this is not JSON"),
        ("a.jsonl", '{"ind": "a", "jav": "\\ud83d"}', "half of a character"),
        ("a.jsonl", '{"ind": "a", "jav": ["b", "c"]}', "name one language"),
        ("a.jsonl", "", "is empty"),
        ("a.parquet", "PAR1", "damaged"),
    ],
)
def test_bad_records(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(write(tmp_path / name, content))


def test_an_encoding_for_one_file(tmp_path):
    paths = [write(tmp_path / "a.ind", "Kafé\n"), write(tmp_path / "a.jav", "Kafé\n".encode("cp1252"))]
    with pytest.raises(UserError, match="--encoding a.jav=cp1252"):
        read(paths)
    with pytest.raises(UserError, match="a.ind is UTF-8"):
        read(paths, "--encoding", "cp1252")
    for given in (["a.jav=cp1252"], [f"{paths[1]}=cp1252"], ["cp1252", "--encoding", "a.ind=utf-8"]):
        assert read(paths, "--encoding", *given) == {"ind-jav": [("Kafé", "Kafé")]}


@pytest.mark.parametrize("name", ["words.dic", "kamus.txt", "min-ind.txt", "a.tsv"])
@pytest.mark.parametrize("separator", ["\t", ",", " = ", " "])
def test_a_word_list_with_no_header(tmp_path, name, separator):
    path = write(tmp_path / name, "".join(separator.join(pair) + "\n" for pair in WORDS[1:]))
    assert read(path, "--columns", "1=min,2=ind") == {"min-ind": WORDS[1:]}
    with pytest.raises(UserError, match="--columns"):
        read(path)


def test_numbers_give_way_to_a_header(tmp_path):
    path = tmp_path / "a.csv"
    assert read(sheet(path, ("ind", "jav"), *IND_JAV), "--columns", "1=jav,2=ind") == {"ind-jav": IND_JAV}
    assert read(sheet(path, ("Kata", "Arti"), *WORDS), "--columns", "1=ind,2=jav") == {"ind-jav": WORDS}


@pytest.mark.parametrize(
    ("names", "columns"), [("src_dev.txt tgt_dev.txt", "src=min,tgt=ind"), ("a.txt b.txt", "a.txt=min,b.txt=ind")]
)
def test_files_named_by_their_side(tmp_path, names, columns):
    paths = [write(tmp_path / name, "\n".join(text)) for name, text in zip(names.split(), (IND, JAV), strict=True)]
    assert read(paths, "--columns", columns) == read(tmp_path, "--columns", columns) == {"min-ind": IND_JAV}


def test_a_skipped_column_of_sentences_is_pointed_out(tmp_path):
    path = sheet(tmp_path / "a.csv", ("Id", "ind", "jav", "day"), *zip((1, 2, 3), IND, JAV, SUN, strict=True))
    assert "the column day holds sentences. To use it as a language, add --columns day=day" in notes(path)
    assert list(read(path, "--columns", "day=day")) == ["ind-jav-day"]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_review_sheet(tmp_path, name):
    header = ("Indonesian", "Draft", "Javanese", "Sundanese")
    path = sheet(tmp_path / name, header, *zip(IND, SUN, [JAV[0], "", " Ok "], SUN, strict=True))
    assert read(path) == {"ind-jav": [IND_JAV[0], IND_SUN[2]]} and "1 row that nobody" in notes(path)
    assert find_sources([path], options())[0].is_review
    moved = [header[2::-1], *zip(["ok", JAV[1], "OK"], SUN, IND, strict=True)]
    assert read(sheet(tmp_path / name, *moved)) == {"jav-ind": [(SUN[0], IND[0]), (JAV[1], IND[1]), (SUN[2], IND[2])]}
    assert read(sheet(tmp_path / name, header, *IND_SUN)) == {"ind-jav": []}


def test_an_untouched_review_sheet_adds_nothing(tmp_path):
    path = sheet(tmp_path / "a.xlsx", ("Indonesian", "Draft", "Javanese"), *IND_SUN)
    serumpun("prepare", "--train", path, "--out", tmp_path / "data").refused("nobody has filled in")
    corpus = sheet(tmp_path / "b.csv", ("ind", "jav"), *IND_JAV)
    serumpun("prepare", "--train", corpus, path, "--out", tmp_path / "data").ok()
    assert (tmp_path / "data/train.1.jav.txt").read_text().splitlines() == JAV


@pytest.mark.parametrize(
    ("name", "content", "counts"),
    [
        ("words.jav", "omah\nbanyu\n", (1, 1)),
        ("words.jav", "omah\t12\nbanyu\t3\n", (12, 3)),
        ("jav.txt", "  12 omah\n   3 banyu\n", (12, 3)),
        ("jav.csv", "word,count\nomah,12\nbanyu,3\n", (12, 3)),
        ("jav.csv", "omah\nbanyu\n", (1, 1)),
        ("jv_ID.dic", "2\nomah/AB\nbanyu\n", (1, 1)),
    ],
)
def test_a_list_of_one_languages_words(tmp_path, name, content, counts):
    (source,) = find_sources([write(tmp_path / name, content)], options(), monolingual=True)
    assert (source.languages, list(source.rows())) == (["jav"], [("omah",), ("banyu",)])
    assert list(source.counts()) == list(zip(("omah", "banyu"), counts, strict=True))
