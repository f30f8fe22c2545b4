"""Each format, with engines whose output is known: one copies, and one reverses the words and puts them in capitals."""

import io
import random
import re
import zipfile
from xml.etree import ElementTree

import docx
import openpyxl
import polib
import pytest
from commands import write
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from markdown_it import MarkdownIt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.table import Table

from serumpun import UserError
from serumpun.documents import is_document, open_document
from serumpun.translation import Phrase, Translation

TOKEN = re.compile(r"`[^`]+`|<code>.*?</code>|\{\w+\}|%\w|[\w-]+|\S")


def rearranged(source, arrange, respell=str.upper):
    """The words go where `arrange` puts them, or are left out. Marks and white space stay."""
    tokens = list(TOKEN.finditer(source))
    words = iter(arrange([token for token in tokens if token[0][0].isalpha()]))
    text, phrases, position = "", [], 0
    for slot in tokens:
        is_word = slot[0][0].isalpha()
        if token := next(words, None) if is_word else slot:
            text += source[position : slot.start()]
            written = respell(token[0]) if is_word else token[0]
            phrases.append(Phrase(written, len(text), len(text) + len(written), *token.span(), is_word=is_word))
            text += written
        position = slot.end()
    return Translation(text + source[position:], source, "ind", "engine", phrases)


def copy(source):
    return rearranged(source, list, str)


def reverse(source):
    return rearranged(source, reversed)


def always(text):
    return lambda source: Translation(text, source, "ind", "memory", [])


def translated(path, engine=reverse):
    document = open_document(path)
    out = path.with_stem("out")
    document.save(out, [engine(text) for text in document.texts])
    return out


def through(tmp_path, name, text, engine=reverse):
    return translated(write(tmp_path / name, text), engine).read_bytes().decode()


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_member(path, name, stored):
    changed = members(path) | {name: stored}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, stored in changed.items():
            archive.writestr(name, stored)
    return path


def word_file(path, *paragraphs):
    document = docx.Document()
    for inside in paragraphs:
        spaces = f'{nsdecls("w", "r", "m")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
        document.element.body.insert(-1, parse_xml(f"<w:p {spaces}>{inside}</w:p>"))
    document.save(path)
    return path


def run(text, properties=""):
    return f'<w:r>{properties and f"<w:rPr>{properties}</w:rPr>"}<w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result):
    marks = [f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")]
    return f"{marks[0]}<w:r><w:instrText>{instruction}</w:instrText></w:r>{marks[1]}{run(result)}{marks[2]}"


def body(path):
    """The first paragraph, without its runs."""
    inside = re.search("<w:p[ >].*</w:p>", members(path)["word/document.xml"].decode())[0]
    return re.sub(r"</?w:[rtp](?: [^>]*)?>", "", inside)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<p>satu <b>dua</b> <i>tiga empat</i>.</p>", "<p><i>EMPAT TIGA</i> <b>DUA</b> SATU.</p>"),
        (
            "<P>lihat <A HREF='/enak' class=x>daftar harga</A></P>",
            "<P><A HREF='/enak' class=x>HARGA DAFTAR</A> LIHAT</P>",
        ),
        (
            "<p>\n  satu\n  dua <img src=a alt=nasi> tiga<br>\n</p>",
            "<p>\n  TIGA\n  DUA <img src=a alt=nasi> SATU<br>\n</p>",
        ),
        ("<td>kaf&eacute; &amp; teh<td>a &lt;b&gt;", "<td>TEH &amp; KAFÉ<td>B &lt;A&gt;"),
        (
            "ketik <code>ls  <b>rumah</b></code> dulu<!-- nasi -->",
            "DULU <code>ls  <b>rumah</b></code> KETIK<!-- nasi -->",
        ),
        ("<pre>nasi</pre><script>a<b</script><p translate=no>nasi</p>", None),
        ("di-<i>unduh</i>.\n<a href=a> satu</a>", "<a href=a>SATU</a>. \nDI-<i>UNDUH</i>"),
        ("<a href=a>satu</a><a href=b>dua</a>", "<a href=a>SATU</a><a href=b>DUA</a>"),
        ("<![if x]><p><b>satu dua<p>tiga</i> empat <a", "<![if x]><p><b>DUA SATU<p>EMPAT TIGA</i> <a"),
        ("<title>toko buku</title>luas H<sub>2</sub>O", "<title>BUKU TOKO</title>H<sub>2</sub>O LUAS"),
    ],
)
def test_html(tmp_path, source, expected):
    assert through(tmp_path, "a.html", source) == (expected or source)
    assert through(tmp_path, "a.html", source, copy) == source


def test_a_link_survives_losing_or_parting_its_words(tmp_path):
    source = "<p>klik yang <a id=x href=y>ini</a></p>"
    shortened = through(tmp_path, "a.html", source, lambda text: rearranged(text, lambda words: words[:2]))
    assert shortened == "<p>KLIK <a id=x href=y>YANG</a></p>"
    source = "<p>a <a id=x href=y>b c</a></p>"
    parted = through(tmp_path, "a.html", source, lambda text: rearranged(text, lambda w: [w[1], w[0], w[2]]))
    assert parted == "<p><a id=x href=y>B</a> A <a href=y>C</a></p>"


def test_html_keeps_its_declared_encoding(tmp_path):
    path = write(tmp_path / "a.html", '<meta charset="windows-1252"><p>kafé</p>'.encode("cp1252"))
    assert open_document(path).texts == ["kafé"]
    assert translated(path, always("é ŋ <b>")).read_bytes().endswith(b"<p>\xe9 &#331; &lt;b&gt;</p>")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# satu dua ##\n\nsatu **dua** _tiga_\n===\n", "# DUA SATU ##\n\n_TIGA_ **DUA** SATU\n===\n"),
        ('lihat [daftar harga](harga/nasi.md "nasi")', '[HARGA DAFTAR](harga/nasi.md "nasi") LIHAT'),
        ("> - satu dua\r\n>   tiga `nasi` empat\r\n", "> - EMPAT TIGA\r\n>   DUA `nasi` SATU\r\n"),
        ("| a b | c \\| d |\n|---|--:|\n| a b | `x\\|y` e |\n", "| B A | D \\| C |\n|---|--:|\n| B A | `x\\|y` E |\n"),
        ("lihat [harga]\n\n[harga]: /nasi\n", "[HARGA][harga] LIHAT\n\n[harga]: /nasi\n"),
        ("satu[^n] dua\n\n[^n]: tiga\n", "DUA SATU[^n]\n\n[^n]: TIGA\n"),
        ("- [x] satu ![nasi](a.png) dua $a+b$  \n  \\*tiga\\*", "- [x] TIGA ![nasi](a.png) DUA $a+b$  \n  \\*SATU\\*"),
        ("satu <b>dua</b> <kbd>nasi</kbd> <http://a.example>", "<b>DUA</b> SATU <kbd>nasi</kbd> <http://a.example>"),
        ("<div>\nsatu dua\n</div>\n", "<div>\nDUA SATU\n</div>\n"),
        ("---\ntitle: nasi\n---\n```\nnasi\n```\n\n    nasi\n\n<!-- nasi -->\n$$\nnasi\n$$\n", None),
    ],
)
def test_markdown(tmp_path, source, expected):
    assert through(tmp_path, "a.md", source) == (expected or source)
    assert through(tmp_path, "a.md", source, copy) == source


def test_a_correction_stays_text_in_markdown(tmp_path):
    written = through(tmp_path, "a.md", "satu\n", always("*a* <img src=x> [b](c)\n\n# d"))
    assert MarkdownIt().render(written) == "<p>*a* &lt;img src=x&gt; [b](c) # d</p>\n"


@pytest.mark.parametrize("seed", range(40))
def test_formatting_follows_each_word_in_any_order(tmp_path, seed):
    chance = random.Random(seed)
    words = {f"kata{letter}": chance.choice(["", "b", "i", "bi", "bu"]) for letter in "abcdefgh"}
    spans = [
        "".join(f"<{tag}>" for tag in tags) + word + "".join(f"</{tag}>" for tag in tags[::-1])
        for word, tags in words.items()
    ]
    source = "<p>" + re.sub(r"</(\w)>(\s)<\1>", r"\2", chance.choice(" \n").join(spans)) + "</p>"
    written = through(
        tmp_path, "a.html", source, lambda text: rearranged(text, lambda all: chance.sample(all, len(all)))
    )

    def styles(element, tags):
        for text in [element.text, *(child.tail for child in element)]:
            yield from ((word.lower(), tags) for word in (text or "").split())
        for child in element:
            yield from styles(child, tags + child.tag)

    assert sorted(styles(ElementTree.fromstring(written), "")) == sorted(words.items())


def test_a_sentence_is_translated_across_cues(tmp_path):
    cues = "1\r\n00:00:01,000 --> 00:00:02,000\r\n{}\r\n\r\n2\r\n00:00:02,100 --> 00:00:03,000\r\n{}\r\n\r\n"
    source = cues.format("{\\an8}satu <i>dua</i>\r\ntiga", "empat.\r\n- lima enam")
    assert open_document(write(tmp_path / "a.srt", source)).texts == ["satu dua tiga empat.", "- lima enam"]
    assert through(tmp_path, "a.srt", source) == cues.format("{\\an8}EMPAT TIGA\r\n<i>DUA</i>", "SATU.\r\n- ENAM LIMA")
    assert through(tmp_path, "a.srt", cues.format("a b\r\nc", "d"), always("x y")) == cues.format("x", "y")


def test_webvtt_keeps_its_notes_settings_and_voices(tmp_path):
    cues = (
        "WEBVTT\n\nNOTE nasi\n\nawal\n00:01.000 --> 00:02.000 align:start\n<v Ani>{}\n\n00:09.000 --> 00:10.000\n{}\n"
    )
    written = through(tmp_path, "a.vtt", cues.format("teh &amp; kopi", "satu dua"))
    assert written == cues.format("KOPI &amp; TEH", "DUA SATU")


CATALOGUE = """msgid ""
msgstr "Content-Type: text/plain; charset=CHARSET\\n"

#: masuk.py:1
msgid "Masuk"
msgstr ""

msgid "Keluar"
msgstr "Metu"

#, c-format
msgctxt "daftar"
msgid ""
"satu \\"berkas\\"\\n"
msgid_plural "%d berkas lama\\n"
msgstr[0] ""
msgstr[1] ""
msgstr[2] ""

#~ msgid "Lama"
#~ msgstr ""
"""


def test_a_catalogue_gets_fuzzy_drafts_and_keeps_what_it_has(tmp_path):
    written = through(tmp_path, "a.po", CATALOGUE)
    entries = polib.pofile(written)
    assert [(entry.msgstr, entry.flags) for entry in entries[:2]] == [("MASUK", ["fuzzy"]), ("Metu", [])]
    assert entries[2].msgstr_plural == {0: 'BERKAS "SATU"\n', 1: "%d LAMA BERKAS\n", 2: "%d LAMA BERKAS\n"}
    assert entries[2].flags == ["fuzzy", "c-format"] and "charset=UTF-8" in written
    assert [entry.msgid for entry in entries] == [entry.msgid for entry in polib.pofile(CATALOGUE)]
    assert through(tmp_path, "a.po", written) == written
    assert polib.pofile(through(tmp_path, "a.po", CATALOGUE, copy))[0].msgstr == "Masuk"
    with pytest.raises(UserError, match="a.po:2"):
        open_document(write(tmp_path / "a.po", 'msgid "a"\nmsgstr "b\n'))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_plain_text_keeps_its_mark_and_line_ends(tmp_path, encoding):
    path = write(tmp_path / "a.txt", "\ufeff  satu dua\r\n\r\n12\rti\u00adga".encode(encoding))
    assert translated(path).read_bytes().decode(encoding) == "\ufeff  DUA SATU\r\n\r\n12\rTIGA"


def test_word_translates_across_runs_and_in_every_part(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Sa")
    paragraph.add_run("ya suka ")
    paragraph.add_run("nasi goreng").bold = True
    document.add_comment(paragraph.runs[0], "jangan diubah")
    document.add_table(1, 1).cell(0, 0).text = "harga\tteh"
    document.sections[0].header.paragraphs[0].text = "kepala surat"
    document.save(path := tmp_path / "a.docx")

    assert members(translated(path, copy)) == members(path)
    result = docx.Document(out := translated(path))
    assert result.paragraphs[0].text == "GORENG NASI SUKA SAYA"
    assert [run.text for run in result.paragraphs[0].runs if run.bold] == ["GORENG NASI"]
    assert result.tables[0].cell(0, 0).text == "TEH\tHARGA"
    assert result.sections[0].header.paragraphs[0].text == "SURAT KEPALA"
    changed = {name for name, stored in members(out).items() if stored != members(path)[name]}
    assert changed == {"word/document.xml", "word/header1.xml"}


def test_words_links_fields_and_notes_follow_their_words(tmp_path):
    def without_runs(inside):
        return body(word_file(tmp_path / "expected.docx", inside))

    note, page = '<w:r><w:footnoteReference w:id="1"/></w:r>', field("PAGE", "7")
    formula, deleted = (
        "<m:oMath><m:r><m:t>luas</m:t></m:r></m:oMath>",
        "<w:del><w:r><w:delText>x</w:delText></w:r></w:del>",
    )
    cases = {
        run("a ") + field("HYPERLINK x", "b c"): field("HYPERLINK x", "C B") + run(" A"),
        run("a ") + f'<w:hyperlink r:id="x">{run("b")}</w:hyperlink>': '<w:hyperlink r:id="x">B</w:hyperlink> A',
        run("a") + note + run(" b ") + page + run(" c"): run("C B ") + page + run(" A") + note,
        run("a ") + formula + f"<w:ins>{run(' b')}</w:ins>{deleted}": f"<w:ins>B</w:ins>{run(' ')}{formula} A{deleted}",
    }
    for source, expected in cases.items():
        written = body(translated(word_file(tmp_path / "a.docx", source)))
        assert written == without_runs(expected)


def test_a_text_box_is_listed_once_and_translated_in_both_its_copies(tmp_path):
    box = f"<w:txbxContent><w:p>{run('kotak teks')}</w:p></w:txbxContent>"
    both = f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    code = '<w:pPr><w:pStyle w:val="SourceCode"/></w:pPr>' + run("cetak nasi")
    path = word_file(tmp_path / "a.docx", run("satu ") + f"<w:r>{both}</w:r>" + run("dua"), code, "<w:altChunk/>")
    assert open_document(path).texts == ["satu dua", "kotak teks"]
    assert open_document(path).skipped == ["imported pages"]
    assert body(translated(path)).count("TEKS KOTAK") == 2
    assert docx.Document(translated(path, always("a <&\x0b b"))).paragraphs[0].text == "a <& b"


def test_a_workbook_keeps_its_formulas_tables_and_charts(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["nama barang", "harga", "biaya"], ["nasi goreng", 12, "lunas"], ['=COUNTIF(C:C,"Lunas")']):
        sheet.append(row)
    sheet["A4"] = CellRichText("teh ", TextBlock(InlineFont(b=True), "manis"))
    sheet.add_table(Table(displayName="Daftar", ref="A1:C2"))
    sheet.oddFooter.left.text, sheet.oddFooter.right.text = "toko kami", "halaman &P"
    chart = BarChart()
    chart.add_data(Reference(sheet, 2, 2, 2, 2))
    chart.title = "grafik harga"
    sheet.add_chart(chart)
    book.save(path := tmp_path / "a.xlsx")

    assert members(translated(path, copy)) == members(path)
    assert 'cells that formulas look for, such as "lunas"' in open_document(path).skipped
    result = openpyxl.load_workbook(out := translated(path), rich_text=True).active
    assert [[cell.value for cell in row] for row in result["A1:C2"]] == [
        ["BARANG NAMA", "HARGA", "BIAYA"],
        ["GORENG NASI", 12, "lunas"],
    ]
    assert result["A3"].value == '=COUNTIF(C:C,"Lunas")'
    assert (result["A4"].value[0].text, result["A4"].value[0].font.b) == ("MANIS", True)
    assert (result.oddFooter.left.text, result.oddFooter.right.text) == ("KAMI TOKO", "HALAMAN &P")
    assert result.tables["Daftar"].column_names == ["BARANG NAMA", "HARGA", "BIAYA"]
    assert b">HARGA GRAFIK<" in members(out)["xl/charts/chart1.xml"]

    result = openpyxl.load_workbook(translated(path, always("=1+1"))).active
    assert (result["A2"].value, result["A2"].data_type) == ("=1+1", "s")
    assert result.tables["Daftar"].column_names == [cell.value for cell in result[1]] == ["=1+1", "harga", "biaya"]


def test_other_formats_are_refused_by_name(tmp_path):
    assert is_document(tmp_path / "A.DOCX") and not is_document(tmp_path / "test.ind")
    for suffix in (".pdf", ".odt", ".pptx", ".doc", ".xliff"):
        with pytest.raises(UserError, match=f"{suffix} files cannot be translated"):
            is_document(tmp_path / f"a{suffix}")


def test_the_input_is_never_overwritten(tmp_path):
    document = open_document(path := write(tmp_path / "a.md", "nasi"))
    (tmp_path / "link.md").symlink_to(path)
    for name, cause in (("a.md", "never overwritten"), ("link.md", "never overwritten"), ("b.docx", "same ending")):
        with pytest.raises(UserError, match=cause):
            document.save(tmp_path / name, [reverse("nasi")])
    assert path.read_text() == "nasi" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("name", "stored", "cause"),
    [
        ("word/document.xml", b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "XML entities"),
        ("word/document.xml", b"<a>" * 1000 + b"</a>" * 1000, "nested"),
        ("word/document.xml", b"<a><b></a>", "in word/document.xml, mismatched tag"),
        ("word/media/zeros", 101 * 10**6, "above the limit"),
        ("../outside", b"", "outside the archive"),
    ],
    ids=["entities", "depth", "damage", "expansion", "path"],
)
def test_archives_past_the_limits_are_refused(tmp_path, name, stored, cause):
    with pytest.raises(UserError, match=cause):
        open_document(with_member(word_file(tmp_path / "a.docx", run("nasi")), name, bytes(stored)))


def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path):
    openpyxl.Workbook().save(workbook := io.BytesIO())
    cases = {
        "a.docx": (workbook.getvalue(), "not a Word document"),
        "b.docx": (workbook.getvalue()[:900], "cut short"),
        "a.txt": (workbook.getvalue(), "not the text"),
        "a.md": ("nasi\nkafé".encode("cp1252"), "a.md:2: this is not utf-8"),
        "a.srt": (b"nasi", "no timings"),
    }
    for name, (stored, cause) in cases.items():
        with pytest.raises(UserError, match=cause):
            open_document(write(tmp_path / name, stored))
