"""Deciding which columns of a block hold which language. Labels propose, the cells confirm, and doubt is a question."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import Code, name_languages, read_code

from .base import ReadOptions
from .cells import are_identifiers, are_sentences, text_at, usual_size
from .headers import Block
from .labels import CORRECTION_WORDS, SKIP, is_name, is_well_known, label_words

_MUCH_SHORTER = 4  # times. No translation is, on the whole, so much shorter than its source
# Translators' own abbreviations: source and target language, source and target text, machine translation.
_TRADE_TERMS = ({"sl", "tl"}, {"st", "tt"}, {"mt"})
_FEW_CELLS = 10  # their lengths prove nothing
_MANY_LANGUAGES = 5  # among so many codes, those are codes too


class Review(NamedTuple):
    """The columns of a review sheet that hold the machine's draft and a person's answer."""

    draft: int
    answer: int


@dataclass
class Columns:
    languages: dict[str, list[int]]  # a row's text is in the first of a language's columns that is filled
    review: Review | None = None
    notes: list[str] = field(default_factory=list)


def choose_columns(block: Block, name: str, options: ReadOptions) -> Columns:
    if review := _review_columns(block, options):
        return review
    labelled = {column: code for column, code in block.header.languages.items() if _confirms(block, column, options)}
    chosen, notes = _chosen_columns(block, labelled, name, options)
    found = dict(chosen)
    for column, code in labelled.items():
        if column not in chosen and not any(_agree(code, other) for other in chosen.values()):
            found[column] = code
    found = {column: code for column, code in found.items() if code != SKIP and options.wants(code)}
    with_text = {column: code for column, code in found.items() if block.samples[column]}
    if len(set(with_text.values())) > 1:  # leave out a language that is still to be translated
        found = with_text
    _refuse_rivals(block, found, chosen, name)
    languages = defaultdict(list)
    for column in sorted(found):
        languages[found[column]] = [other for other in found if found[other] == found[column]]
    settled = {*labelled, *chosen}
    return Columns(dict(languages), notes=notes + _skipped_notes(block, set(found), settled, name))


def _review_columns(block: Block, options: ReadOptions) -> Columns | None:
    """Source, `Draft`, target. Other columns of such a sheet are for the reviewer's eyes."""
    labels, languages = [cell.strip().lower() for cell in block.header.cells], block.header.languages
    if "draft" not in labels:
        return None
    draft = labels.index("draft")
    sides = [draft - 1, draft + 1]
    if not set(sides) <= set(languages):  # someone has moved the columns
        sides = [column for column in languages if _confirms(block, column, options)]
    if len({languages[column] for column in sides}) != 2 or len(sides) != 2:
        return None
    source, target = sides
    typed = {column: sum(not accepts_the_draft(cell) for cell in block.samples[column]) for column in sides}
    if typed[source] + 1 < typed[target]:  # one source may itself be "OK"
        target = source
    wanted = {languages[column]: [column] for column in sides if options.wants(languages[column])}
    return Columns(wanted, Review(draft, target))


def accepts_the_draft(answer: str) -> bool:
    return answer.lower() in ("ok", "ok.")


def _confirms(block: Block, column: int, options: ReadOptions) -> bool:
    """Whether the cells bear out their header. `id`, `No` and `Tgl` are the codes of languages too."""
    label, code, cells = block.header.cells[column].strip(), block.header.languages[column], block.samples[column]
    words = label_words(label)
    if options.chosen(label) or (is_name(label) and not {"id", "no"} & set(words) and is_well_known(code)):
        return True
    all_labels = {cell.strip().lower() for cell in block.header.cells}
    if any(label.lower() in terms and terms <= all_labels for terms in _TRADE_TERMS) and not options.lists(code):
        return len(block.header.languages) >= _MANY_LANGUAGES
    if not cells:
        return not {"id", "no"} & set(words)
    if are_identifiers(cells):
        return False
    labels = [block.header.cells[other] for other in block.header.languages]
    is_like_the_others = len(labels) == 2 or not any(map(is_name, labels))
    is_one_of_a_pair = len(labels) == 2 and label.lower() == code  # with no other, the table would hold no pair
    if is_like_the_others and (len(cells) < _FEW_CELLS or is_one_of_a_pair) and is_well_known(code):
        return True
    longest = max(usual_size(block.samples[other]) for other in block.header.languages)
    return are_sentences(cells) or usual_size(cells) * _MUCH_SHORTER > longest or not _has_sentences(block)


def _has_sentences(block: Block) -> bool:
    return any(are_sentences(block.samples[column]) for column in block.header.languages)


def _chosen_columns(
    block: Block, labelled: dict[int, str], name: str, options: ReadOptions
) -> tuple[dict[int, str], list[str]]:
    """What --columns says of this block, in its order. Numbers that contradict a header are meant for another file."""
    cells = [" ".join(cell.lower().split()) for cell in block.header.cells]
    numbered, notes = options.numbered, []
    if len(labelled) > 1 and any(_contradicts(block, labelled, *item) for item in numbered.items()):
        numbered, notes = {}, [f"{name}: followed its header, and not the numbers in --columns"]
    chosen = {}
    for key, language in options.columns.items():
        if key.isdecimal() and int(key) - 1 in numbered:
            chosen[int(key) - 1] = language
        elif options.chosen(key):
            columns = (column for column, cell in enumerate(cells) if cell == key)
            chosen |= {column: block.header.languages.get(column, SKIP) for column in columns}
    return chosen, notes


def _contradicts(block: Block, labelled: dict[int, str], column: int, language: str) -> bool:
    if language == SKIP:
        return False
    if column not in labelled:
        return column >= len(block.header.cells) or are_identifiers(block.samples[column])
    is_only_one = list(labelled.values()).count(labelled[column]) == 1
    return is_only_one and not _agree(labelled[column], language)


def _agree(first: str, second: str) -> bool:
    return Code.split(first).agrees_with(Code.split(second))


def _refuse_rivals(block: Block, found: dict[int, str], chosen: dict[int, str], name: str) -> None:
    """Two columns of one language, as with `Minangkabau` and `Minangkabau (koreksi)`, are for the user to settle."""
    free = [column for column in found if column not in chosen]
    rivals = [pair for pair in combinations(free, 2) if _are_one_language(found[pair[0]], found[pair[1]])]
    for other, cells in sorted(block.samples.items()):
        if cells and other not in found and other not in chosen and not are_identifiers(cells):
            rivals += [(column, other) for column in free if _is_another_version(block, other, column, found)]
    for first, second in rivals:
        language = found[first]
        labels = " and ".join(f"{column + 1} ({text_at(block.header.cells, column)})" for column in (first, second))
        raise UserError(
            f"{name}:{block.header.line}: the columns {labels} name one language. Which is to be used? "
            f"Choose with --columns {first + 1}={language} or --columns {second + 1}={language}. "
            f"--columns {second + 1}={language},{first + 1}={language} takes column {second + 1} where it is filled."
        )


def _are_one_language(first: str, second: str) -> bool:
    return len(set(name_languages([first, second]))) == 1


def _is_another_version(block: Block, other: int, column: int, found: dict[int, str]) -> bool:
    if usual_size(block.samples[other]) * _MUCH_SHORTER <= usual_size(block.samples[column]):
        return False  # a mark or a status
    if other in block.header.languages:
        return False
    words = label_words(text_at(block.header.cells, other))
    phrases = [*words, *map(" ".join, zip(words, words[1:], strict=False))]
    mentioned = {code.language for phrase in phrases if phrase != "id" and (code := read_code(phrase))}
    mentioned = (mentioned | set(words)) & {Code.split(code).language for code in found.values()}
    if mentioned:
        return Code.split(found[column]).language in mentioned
    is_nearest = column == max((place for place in found if place < other), default=None)
    return is_nearest and not CORRECTION_WORDS.isdisjoint(words)


def _skipped_notes(block: Block, used: set[int], settled: set[int], name: str) -> list[str]:
    """`settled` columns were recognised, and left out by the user's own options."""
    header = block.header
    skipped = sorted(column for column in {*block.samples, *header.languages} - used)
    skipped = [column for column in skipped if block.samples[column] or column in settled]
    labels = {column: text_at(header.cells, column) or f"number {column + 1}" for column in skipped}
    notes = [f"{name}: skipped the columns {', '.join(labels.values())}"] if skipped else []
    for column in skipped:
        if column not in settled and are_sentences(block.samples[column]):
            label = text_at(header.cells, column)
            key = label if label and "," not in label else column + 1
            choice = shlex.quote(f"{key}={read_code(label) or 'LANGUAGE'}")
            notes.append(
                f"{name}: the column {labels[column]} holds sentences. To use it as a language, add --columns {choice}"
            )
    return notes
