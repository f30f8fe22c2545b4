"""Lists of one language's words, a word to a line, with or without counts. Hunspell's .dic is one."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from fairseq_plugins.core.errors import UserError

from .base import InputFile, ReadOptions, Source
from .cells import SAMPLE, is_sentence

_WORD = r"(?P<word>[^\s,;]*[^\W\d_][^\s,;]*)"
_FORMS = {
    "omah": re.compile(_WORD),
    "omah 12": re.compile(rf"{_WORD}[\s,;]+(?P<count>\d+)"),
    "12 omah": re.compile(rf"(?P<count>\d+)[\s,;]+{_WORD}"),
}
_ANY_ENTRY = {
    "omah": re.compile(r"(?P<word>.+)"),
    "omah 12": re.compile(r"(?P<word>.+?)[\s,;]+(?P<count>\d+)"),
    "12 omah": re.compile(r"(?P<count>\d+)[\s,;]+(?P<word>.+)"),
}
_COUNT_HEADING = re.compile(r"\S+[\s,;]+(count|freq\w*|frekuensi|jumlah|n)|(count|freq\w*)[\s,;]+\S+", re.IGNORECASE)
_AFFIX_FLAGS = re.compile(r"[/\t].*")  # Hunspell's, as in omah/AB


def word_list_form(file: InputFile, options: ReadOptions) -> str | None:
    """An example of the file's lines, if nearly all of its first are single words."""
    lines = [line for _, line in islice(_entries(file, options), SAMPLE)]
    for example, form in _FORMS.items():
        found = (form.fullmatch(line) for line in lines)
        if sum(bool(entry and not is_sentence(entry["word"])) for entry in found) > 0.9 * len(lines):
            return example
    return None


def word_list_source(file: InputFile, language: str, example: str, options: ReadOptions) -> Source:
    counts = partial(_counts, file, example, options)
    return Source(str(file), [language], lambda: ((word,) for word, _ in counts()), counts=counts)


def _entries(file: InputFile, options: ReadOptions) -> Iterator[tuple[int, str]]:
    is_hunspell = False
    for number, line in enumerate(map(str.strip, file.lines(options.encoding, newline="")), 1):
        if number == 1 and file.suffix == ".dic" and line.isdecimal():  # the number of words
            is_hunspell = True
        elif line and not (number == 1 and _COUNT_HEADING.fullmatch(line)):
            yield number, _AFFIX_FLAGS.sub("", line) if is_hunspell else line


def _counts(file: InputFile, example: str, options: ReadOptions) -> Iterator[tuple[str, int]]:
    for number, line in _entries(file, options):
        if entry := _ANY_ENTRY[example].fullmatch(line):
            yield entry["word"], int(entry.groupdict().get("count", 1))
        elif line:
            raise UserError(f"{file}:{number}: {line[:40]!r} has no count. Write it like the other lines: {example}")
