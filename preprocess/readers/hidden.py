"""Which rows and columns of a workbook's sheets are hidden. The libraries that stream their cells do not say."""

import io
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import IO

from defusedxml import ElementTree


class Spans:
    """Row or column numbers, from 1, added in order. A file may hide a million with one element."""

    def __init__(self) -> None:
        self.firsts: list[int] = []
        self.lasts: list[int] = []

    def add(self, first: int, last: int) -> None:
        self.firsts.append(first)
        self.lasts.append(last)

    def __contains__(self, number: int) -> bool:
        place = bisect_right(self.firsts, number)
        return place > 0 and number <= self.lasts[place - 1]


@dataclass
class Hidden:
    rows: Spans = field(default_factory=Spans)
    columns: Spans = field(default_factory=Spans)


def hidden_in_xlsx(sheet: IO[bytes]) -> Hidden:
    hidden, row = Hidden(), 0
    for _, element in ElementTree.iterparse(sheet):
        tag, is_hidden = _local(element.tag), element.get("hidden") in ("1", "true")
        if tag == "row":
            row = int(element.get("r", row + 1))
            if is_hidden:
                hidden.rows.add(row, row)
            element.clear()
        elif tag == "col" and is_hidden:
            hidden.columns.add(int(element.attrib["min"]), int(element.attrib["max"]))
    return hidden


def hidden_in_ods(content: IO[bytes]) -> list[Hidden]:
    """For each sheet, in order."""
    sheets, rows, columns = [Hidden()], 0, 0
    for _, element in ElementTree.iterparse(content):
        tag = _local(element.tag)
        if tag not in ("table", "table-row", "table-column"):
            continue
        attributes = {_local(name): value for name, value in element.attrib.items()}
        is_hidden = attributes.get("visibility", "visible") != "visible"
        if tag == "table":
            sheets, rows, columns = [*sheets, Hidden()], 0, 0
        elif tag == "table-row":
            first, rows = rows + 1, rows + int(attributes.get("number-rows-repeated", 1))
            if is_hidden:
                sheets[-1].rows.add(first, rows)
        else:
            first, columns = columns + 1, columns + int(attributes.get("number-columns-repeated", 1))
            if is_hidden:
                sheets[-1].columns.add(first, columns)
        element.clear()
    return sheets[:-1]


def hidden_in_xls(content: bytes) -> list[Hidden]:
    """For each sheet, in order."""
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    except Exception as error:  # on a damaged file, xlrd fails with whatever it trips over
        raise ValueError(error) from None
    sheets = []
    for sheet in book.sheets():
        hidden = Hidden()
        for spans, formats in ((hidden.rows, sheet.rowinfo_map), (hidden.columns, sheet.colinfo_map)):
            for index in sorted(index for index, found in formats.items() if found.hidden):
                spans.add(index + 1, index + 1)
        sheets.append(hidden)
    return sheets


def _local(name: str) -> str:
    return name.rpartition("}")[2]
