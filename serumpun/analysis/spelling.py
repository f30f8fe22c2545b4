"""Spelling variants of a source, with the same reference (Tables 5 and 16 of Hudi et al.)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import find_language
from fairseq_plugins.text.words import normalise
from preprocess.readers.base import ReadOptions
from preprocess.readers.sources import find_sources


class Rule(NamedTuple):
    language: str
    name: str
    pattern: str
    replacement: str


class Variants(NamedTuple):
    direction: Direction
    origin: str  # "rule-made: ..." or "from FILE"
    triples: list[tuple[str, str, str]]  # original, variant, reference


RULES = (
    Rule("jav", "final p as b", r"(?<=[aeiou])p\b", "b"),
    Rule("jav", "final b as p", r"(?<=[aeiou])b\b", "p"),
    Rule("mad", "dropped h", r"(?<=[bdgjBDGJ])h", ""),
    Rule("mad", "dropped y", r"(?<=[ie])y(?=[aeiou])", ""),
)


def parse_rule(text: str, languages: Sequence[str]) -> Rule:
    if not (match := re.fullmatch(r"([^:]+):([^=]+)=(.*)", text)):
        raise UserError(f"Cannot read the rule {text!r}. Write it like jav:dh=d.")
    label, old, new = match.groups()
    return Rule(
        find_language(label, languages), f"{old} as {new or 'nothing'}", re.escape(old), new.replace("\\", r"\\")
    )


def by_rule(rule: Rule, direction: Direction, pairs: Sequence[tuple[str, str]]) -> Variants:
    changed = ((source, re.sub(rule.pattern, rule.replacement, source), reference) for source, reference in pairs)
    return Variants(direction, f"rule-made: {rule.name}", [triple for triple in changed if triple[0] != triple[1]])


def from_file(path: Path, languages: Sequence[str], encoding: str) -> Iterator[Variants]:
    """A table of two languages. Rows with one reference are variants, and the first is the original."""
    for table in find_sources([path], ReadOptions(tuple(languages), encoding=encoding)):
        groups = defaultdict(list)
        for source, reference, *_ in table.rows():
            if source.strip() and reference.strip():
                groups[normalise(reference)].append(normalise(source))
        triples = [(first, other, reference) for reference, (first, *others) in groups.items() for other in others]
        if len(table.languages) != 2 or not triples:
            raise UserError(
                f"{path} needs two columns, the source and then the reference, and rows that share a reference."
            )
        yield Variants(Direction(*table.languages), f"from {path.name}", triples)
