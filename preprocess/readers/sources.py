"""From the paths that a user gave to the parallel text in them."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from fairseq_plugins.core.errors import UserError

from .aligned import aligned_sources
from .base import InputFile, ReadOptions, Source, language_in_name
from .delimited import delimited_table
from .naming import name_sources
from .tmx import tmx_source
from .workbooks import WORKBOOKS, workbook_tables

MAX_ARCHIVE = 200 * 2**30  # bytes, unpacked
MAX_EXPANSION = 200  # text shrinks about threefold, and a zip bomb a thousandfold
TABLES = (".csv", ".tsv", ".tmx", *WORKBOOKS)
STRUCTURED = (*TABLES, ".zip")
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_NEVER_TEXT = (".xml", ".ids", ".md", ".json", ".pdf")


def all_sources(paths: Sequence[Path], options: ReadOptions, monolingual: bool = False) -> list[Source]:
    sources: list[Source] = []
    for group, skipped in _file_groups(paths, options):
        found: list[Source] = []
        texts = []
        for file in group:
            if file.suffix in (".numbers", ".fods", ".xlsb", ".docx", ".doc", ".odt", ".rtf", ".pdf"):
                raise UserError(f"{file}: {file.suffix} files cannot be read. Save it as .xlsx or .csv.")
            if file.suffix == ".tmx":
                found.append(tmx_source(file, options))
            elif file.suffix in WORKBOOKS:
                found += workbook_tables(file, options)
            elif table := delimited_table(file, options, required=file.suffix in TABLES):
                found.append(table)
            else:
                texts.append(file)
        found += aligned_sources(texts, options, monolingual)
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
                + "Add the other language's file, name its column (--columns target=jav, or --languages for a "
                "label of your own), or pass the text with --mono."
            )
    return sources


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
            members = _zip_members(path)
        else:
            loose.append(InputFile(path))
            continue
        members = [file for file in members if not file.name.startswith((".", "~$"))]
        texts = [f for f in members if f.suffix not in TABLES + _NEVER_TEXT and language_in_name(f.name, options)]
        # Beside text files, a table without a language header is an index of some kind.
        tables = [
            f
            for f in members
            if f.suffix in TABLES
            and (not texts or f.suffix not in (".csv", ".tsv") or delimited_table(f, options, required=False))
        ]
        chosen = [file for file in members if file in texts or file in tables or file.suffix == ".scores"]
        yield chosen, [file for file in members if file not in chosen]
    yield loose, []


def _zip_members(path: Path) -> list[InputFile]:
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
