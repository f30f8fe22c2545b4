"""`serumpun ask`: the words of a text whose translations would help the most."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_plugins.text.segments import split_passages
from fairseq_plugins.text.words import normalise

from ..documents import open_document
from ..files.translating import refuse_overwriting
from ..translation import ENGINE, Translation
from ..translator import Translator
from .drafts import main_direction
from .sheets import check_replaceable, write_sheet

_WIDTHS = (22, 22, 22, 8, 90)
_LONGEST_EXAMPLE = 300  # characters
# An answer mends fewer of the mistakes in a word that the corpus has: its translations often just vary.
_GAIN_IF_KNOWN = 0.3


@dataclass
class Question:
    count: int = 0
    expected_gain: float = 0.0  # in words put right
    drafts: Counter[str] = field(default_factory=Counter)
    example: str = ""


def ask(
    model: Path, files: Sequence[Path], encoding: str, source: str | None, target: str, top: int, out: Path
) -> tuple[int, float]:
    """Returns how many words it asks about, and their share of the text's words."""
    translator = Translator.load(model)
    for path in files:
        refuse_overwriting(path, out)
    check_replaceable(out, translator.languages)
    sentences = split_passages(text for path in files for text in open_document(path, encoding).texts)
    translations = translator.translate_in_detail(sentences, target, source)
    direction = main_direction(translations, translator, source, target)
    questions = gather_questions([each for each in translations if each.language == direction.source])
    best = sorted(questions, key=lambda word: (-questions[word].expected_gain, word))[:top]
    chosen = {word: questions[word] for word in best if questions[word].expected_gain}
    rows = ([word, asked.drafts.most_common(1)[0][0], asked.count, asked.example] for word, asked in chosen.items())
    write_sheet(out, direction, rows, ("Count", "Example"), _WIDTHS)
    words = sum(phrase.is_word for each in translations for phrase in each.phrases)
    return len(chosen), sum(asked.count for asked in chosen.values()) / max(words, 1)


def gather_questions(translations: Sequence[Translation]) -> dict[str, Question]:
    """By their word, in lower case."""
    questions: dict[str, Question] = {}
    for translation in (each for each in translations if each.origin == ENGINE):
        for phrase in translation.phrases:
            word = normalise(translation.source_of(phrase)).lower()
            if not (phrase.is_word and word):
                continue
            question = questions.setdefault(word, Question())
            question.count += 1
            question.expected_gain += (1 - phrase.confidence) * (_GAIN_IF_KNOWN if phrase.is_known else 1)
            question.drafts[phrase.text.lower()] += 1
            if not question.example or len(translation.source) < len(question.example):
                start = max(phrase.source_start - _LONGEST_EXAMPLE // 2, 0)
                question.example = normalise(translation.source[start : start + _LONGEST_EXAMPLE])
    return questions
