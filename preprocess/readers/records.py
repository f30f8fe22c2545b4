"""JSON Lines, JSON and Parquet, as Hugging Face's data sets come: records, read as the rows of a table."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from fairseq_plugins.core.errors import UserError

from .base import MAX_LINE, InputFile, ReadOptions
from .cells import Row, Table

RECORDS = (".jsonl", ".ndjson", ".json", ".parquet")
MAX_JSON = 200 * 10**6  # characters of a JSON list, which is read whole
MAX_FIELDS = 2000
_LIST_OF_RECORDS = re.compile(r"\ufeff?\s*\[(\s*[{\[\]]|\s*\n)")
Records = Callable[[], Iterator[tuple[int, Any]]]  # with their line numbers


def holds_json_lines(file: InputFile, options: ReadOptions) -> bool:
    """Whatever the file is called."""
    first = next(filter(str.strip, islice(file.lines(options.encoding), 10)), "")
    try:
        return isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        return False


def records_table(file: InputFile, options: ReadOptions) -> Table:
    records = _records(file, options)
    fields: dict[str, None] = {}
    for number, record in records():
        fields |= dict.fromkeys(_cells(record, f"{file}:{number}"))
        if len(fields) > MAX_FIELDS:
            raise UserError(f"{file}:{number}: over {MAX_FIELDS:,} different fields. Give every record the same ones.")

    def rows() -> Iterator[Row]:
        yield 1, list(fields)
        for number, record in records():
            cells = _cells(record, f"{file}:{number}")
            yield number + 1, [cells.get(name, "") for name in fields]

    return Table(file, str(file), rows, has_field_names=True)


def _records(file: InputFile, options: ReadOptions) -> Records:
    if file.suffix == ".parquet":
        return partial(_parquet_records, file)
    with file.open() as stream:
        start = stream.read(1000).decode(file.encoding(options.encoding), "ignore")
    if _LIST_OF_RECORDS.match(start):
        return partial(enumerate, _json_list(file, options), 1)  # type: ignore[return-value]
    return partial(_json_lines, file, options)


def _json_lines(file: InputFile, options: ReadOptions) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(options.encoding, newline=""), 1):
        if line.strip():
            yield number, _parsed(line, f"{file}:{number}")


def _json_list(file: InputFile, options: ReadOptions) -> list[Any]:
    with file.open() as stream:
        content = stream.read(MAX_JSON + 1)
    if len(content) > MAX_JSON:
        raise UserError(f"{file} is over {MAX_JSON // 10**6} MB. Save it as JSON Lines, one record to a line.")
    try:
        return list(_parsed(content.decode(file.encoding(options.encoding)).removeprefix("\ufeff"), str(file)))
    except UnicodeError:
        raise UserError(f"{file} is not UTF-8. Name its encoding, as in --encoding {file.name}=cp1252.") from None


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text, strict=False, object_pairs_hook=partial(_without_repeats, place))
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{place}: this is not JSON ({error}). Write one whole record to a line, or a list of records as .json."
        ) from None


def _without_repeats(place: str, fields: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(fields)
    if len(record) < len(fields):
        raise UserError(f"{place}: a field is given twice among {', '.join(record)}. Remove one.")
    return record


def _parquet_records(file: InputFile) -> Iterator[tuple[int, Any]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with file.open() as stream:
        try:
            batches = ParquetFile(stream).iter_batches(batch_size=1000, use_threads=False)
            yield from enumerate((record for batch in batches for record in batch.to_pylist()), 1)
        except (pyarrow.ArrowException, UnicodeError) as error:
            raise UserError(f"{file} is damaged, or is not Parquet ({error}). Copy or download it again.") from None


def _cells(record: Any, place: str) -> dict[str, str]:
    if isinstance(record, list):
        record = {f"field {number}": value for number, value in enumerate(record, 1)}
    elif not isinstance(record, dict):
        record = {"text": record}
    translation = record.get("translation")
    if isinstance(translation, dict):  # its `id` is Indonesian, and the record's own is not
        others = {f"record {name}": value for name, value in record.items() if name != "translation"}
        record = _by_language(translation) | others
    cells = dict(cell for name, value in record.items() for cell in _flattened(name, value))
    text = "".join([*cells, *cells.values()])
    if len(text) > MAX_LINE:
        raise UserError(f"{place}: the record is longer than {MAX_LINE:,} characters. Split it.")
    try:
        text.encode()
    except UnicodeError:
        raise UserError(f"{place}: the record has half of a character, such as \\ud83d. Mend or remove it.") from None
    return cells


def _by_language(translation: dict[str, Any]) -> dict[str, Any]:
    """Data sets whose languages vary by record hold two lists."""
    languages, texts = translation.get("language"), translation.get("translation")
    if not (isinstance(languages, list) and isinstance(texts, list)):
        return translation
    found: dict[str, list[Any]] = {}
    for language, text in zip(languages, texts, strict=False):
        found.setdefault(str(language), []).append(text)
    return found


def _flattened(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """A list's later items get columns of their own, so that the user is asked which to take."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{name}.{key}", inner)
    elif isinstance(value, list):
        for number, inner in enumerate(value[:2], 1):
            yield from _flattened(name if number == 1 else f"{name} (second)", inner)
    else:
        yield name, "" if value is None or value != value or isinstance(value, bytes) else str(value)  # NaN is missing
