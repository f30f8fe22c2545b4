"""From the paths that a user gave to the parallel text in them."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from fairseq_plugins.core.errors import UserError

from .aligned import Text, aligned_sources, plain_text, text_column
from .base import InputFile, ReadOptions, Source
from .cells import Table
from .delimited import DELIMITED, delimited_table
from .labels import language_in_name
from .naming import name_sources
from .records import RECORDS, holds_json_lines, records_table
from .tables import is_corpus, table_sources
from .tmx import tmx_source
from .word_lists import word_list_form
from .workbooks import WORKBOOKS, workbook_tables

MAX_ARCHIVE = 200 * 2**30  # bytes, unpacked
MAX_EXPANSION = 200  # text shrinks about threefold, and a zip bomb a thousandfold
TABLES = (*DELIMITED, ".tmx", *WORKBOOKS, *RECORDS)
STRUCTURED = (*TABLES, ".zip")
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_NEVER_TEXT = (".xml", ".ids", ".md", ".json", ".pdf", ".aff")  # in a folder or an archive
_UNREADABLE = (".numbers", ".fods", ".xlsb", ".docx", ".doc", ".odt", ".rtf", ".pdf", ".arrow")


def all_sources(paths: Sequence[Path], options: ReadOptions, monolingual: bool = False) -> list[Source]:
    sources: list[Source] = []
    for group, skipped in _file_groups(paths, options):
        contents = [part for file in group for part in _contents(file, options)]
        found = [part for part in contents if isinstance(part, Source)]
        found += aligned_sources([part for part in contents if isinstance(part, Text)], options, monolingual)
        if found and skipped:
            found[0].notes.append(f"skipped {', '.join(map(str, skipped))}")
        sources += found
    sources = name_sources(sources, options.wanted, only_known=bool(options.languages))
    if paths and not sources:
        raise UserError(
            f"Found no text in {' or '.join(options.languages) or 'any language'} in {', '.join(map(str, paths))}."
        )
    return sources


def find_sources(paths: Sequence[Path], options: ReadOptions, monolingual: bool = False) -> list[Source]:
    """Sources of two or more languages each, or of one each if `monolingual`."""
    sources = all_sources(paths, options, monolingual)
    if monolingual:  # a table's columns must not become pairs
        return [column for source in sources for column in source.columns()]
    for source in sources:
        if len(source.languages) < 2:
            raise UserError(
                f"{source.name} gives only {source.languages[0]}, with no translation. "
                + "".join(f"({note}.) " for note in source.notes)
                + "Add the other language's file, name its column (--columns target=jav or 2=jav, or --languages "
                "for a label of your own), or pass the text with --mono."
            )
    return sources


def _contents(file: InputFile, options: ReadOptions) -> Sequence[Source | Text]:
    """A file's sources, or its text if its translations are in other files."""
    if file.suffix in _UNREADABLE:
        raise UserError(f"{file}: {file.suffix} files cannot be read. Save it as .xlsx or .csv.")
    if file.suffix == ".tmx":
        return [tmx_source(file, options)]
    tables = _tables(file, options)
    if not tables:
        return [plain_text(file, options)]
    if len(tables) > 1:
        return [source for table in tables for source in table_sources(table, options)]
    (table,) = tables
    if not is_corpus(table, options):
        if file.suffix in DELIMITED and _is_bare_word_list(table, options):
            return [plain_text(file, options)]
        if text := text_column(table, options):
            return [text]
    sources = table_sources(table, options)
    is_one_language = len(sources) == len(sources[0].languages) == 1  # such as FLORES+'s, which name it in each row
    return [text] if is_one_language and (text := text_column(table, options)) else sources


def _tables(file: InputFile, options: ReadOptions) -> list[Table]:
    if file.suffix in WORKBOOKS:
        return workbook_tables(file, options)
    if file.suffix in RECORDS or holds_json_lines(file, options):
        return [records_table(file, options)]
    table = delimited_table(file, options)
    return [table] if table else []


def _is_bare_word_list(table: Table, options: ReadOptions) -> bool:
    """Such as jav.csv, with no header that names its language."""
    named = language_in_name(table.file.name, options)
    if not table.head or not (named or list(options.numbered) == [0]) or not word_list_form(table.file, options):
        return False
    language = named[0] if named else options.numbered[0]
    return not any(options.language(cell) == language or options.chosen(cell) for cell in table.head[0][1])


def _file_groups(paths: Sequence[Path], options: ReadOptions) -> Iterator[tuple[list[InputFile], list[InputFile]]]:
    """The files to read and those left out, for each folder or archive, and then for the loose files."""
    loose = []
    for path in dict.fromkeys(paths):
        if path.is_dir():
            members = [InputFile(file) for file in sorted(path.iterdir()) if file.is_file()]
        elif not path.exists():
            raise UserError(f"{path} does not exist.")
        elif not path.is_file():
            raise UserError(f"{path} is not a file. A corpus is read twice, so save it to a file first.")
        elif path.suffix.lower() == ".zip":
            members = zip_members(path)
        else:
            loose.append(InputFile(path))
            continue
        members = [file for file in members if not file.name.startswith((".", "~$"))]
        chosen = _corpus_files(members, options)
        yield chosen, [file for file in members if file not in chosen]
    yield loose, []


def _corpus_files(members: list[InputFile], options: ReadOptions) -> list[InputFile]:
    candidates = [file for file in members if file.suffix not in _NEVER_TEXT]
    texts = [file for file in candidates if file.suffix not in TABLES and language_in_name(file.name, options)]

    def is_index(file: InputFile) -> bool:
        """Beside text files, a table without a language header is an index of some kind."""
        table = delimited_table(file, options) if texts and file.suffix in DELIMITED else None
        return table is not None and not is_corpus(table, options)

    return [
        file
        for file in candidates
        if file in texts or file.suffix == ".scores" or (file.suffix in TABLES and not is_index(file))
    ]


def zip_members(path: Path) -> list[InputFile]:
    with InputFile(path).open() as stream, zipfile.ZipFile(stream) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    for member in members:
        if member.flag_bits & 1 or member.compress_type not in _ZIP_METHODS:
            raise UserError(f"{path} has a password or an unusual compression. Unpack it yourself.")
        name = PurePosixPath(member.filename.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts:
            raise UserError(f"{path} is refused: its member {member.filename} points outside the archive.")
    size = sum(member.file_size for member in members)
    if size > MAX_ARCHIVE or size > max(MAX_EXPANSION * path.stat().st_size, 10**8):
        raise UserError(
            f"{path} unpacks to {size / 2**30:.1f} GB, which is above the limit for its size. Unpack it yourself."
        )
    return [InputFile(path, member.filename) for member in members]
