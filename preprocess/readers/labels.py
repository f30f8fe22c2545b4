"""What a header or a file's name says: a language, if that is plain, or a side or a kind of column."""

import re
from functools import cache

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import Code

from .base import InputFile, ReadOptions

SKIP, FROM_FILE_NAME = "-", "*"  # what --columns takes besides a language
SOURCE_WORDS = frozenset("src source sl st input inputs from original sumber asal 1".split())
TARGET_WORDS = frozenset("tgt trg target targets tl tt output to ref translation terjemahan tujuan sasaran 2".split())
TEXT_WORDS = frozenset("text teks sentence kalimat string content utt word kata translation terjemahan".split())
CORRECTION_WORDS = frozenset("koreksi perbaikan revisi correction corrected revised revision edited final".split())
_OTHER_HEADINGS = frozenset("no id arti makna meaning gloss lemma headword entry term istilah 0".split())
_NAME_PARTS = (
    re.compile(r"[^.]+"),
    re.compile(r"(?<![^._\- ])[a-z]{2,3}[-_](?:[A-Z][a-z]{3}|[A-Z]{2})(?![^._\- ])"),  # ace_Arab, pt-BR
    re.compile(r"[^._\- ]+"),
)


def label_words(label: str) -> list[str]:
    """`sourceLang`, `text_1` and `Jawa (revisi)` have two each. They come in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())


def is_common_heading(label: str) -> bool:
    words = label_words(label)
    return bool(words) and set(words) <= SOURCE_WORDS | TARGET_WORDS | TEXT_WORDS | CORRECTION_WORDS | _OTHER_HEADINGS


def is_name(label: str) -> bool:
    """As opposed to a code. Most strings of two or three letters are the code of some language."""
    return len(label.strip()) > 3


@cache
def is_well_known(code: str) -> bool:
    """Whether CLDR counts its speakers. That holds for 700 of the 8,000 languages, whose names are often words too."""
    import langcodes

    language = Code.split(code).language
    return langcodes.tag_is_valid(language) and bool(langcodes.Language.get(language).speaking_population())


def header_language(label: str, file: InputFile, options: ReadOptions) -> str | None:
    """The language that --columns gives this header, or that it names: `Jawa`, `jav_text`, `sentence_jav_Latn`."""
    chosen = options.chosen(label)
    if chosen == FROM_FILE_NAME:
        if not (named := language_in_name(file.name, options)):
            raise UserError(f"{file}: --columns {label}=* takes the language from the file's name, which has none.")
        return named[0]
    if chosen:
        return None if chosen == SKIP else chosen
    return options.language(label) or options.language(_without_text_word(label))


def _without_text_word(label: str) -> str:
    parts = re.split(r"[\s_.]+", label.strip())
    rest = [part for part in parts if part.lower() not in TEXT_WORDS]
    return "_".join(rest) if len(rest) == len(parts) - 1 else ""


def language_in_name(name: str, options: ReadOptions) -> tuple[str, str] | None:
    """The language in a file name such as train.ind, ind_Latn.dev or data_ind.txt, and the rest of the name.

    --columns may give the language of a whole name, or of a part such as `src`.
    """
    if (chosen := options.chosen(name)) and chosen not in (SKIP, FROM_FILE_NAME):
        return chosen, "*"
    parts = [part for pattern in _NAME_PARTS for part in reversed(list(pattern.finditer(name)))]
    named = [(language, part) for part in parts if (language := options.language(part[0]))]
    mapped = [(language, part) for part in parts if (language := options.chosen(part[0]))]
    mapped = [(language, part) for language, part in mapped if language not in (SKIP, FROM_FILE_NAME)]
    is_plain = bool(named) and (is_well_known(named[0][0]) or options.lists(named[0][0]))
    for language, part in named if is_plain else mapped or named:
        return language, f"{name[: part.start()]}*{name[part.end() :]}"
    return None
