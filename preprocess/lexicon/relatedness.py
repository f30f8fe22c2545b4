"""Whether two languages are alike enough for a lexicon, by chrF2 against copying and against chance."""

from collections.abc import Sequence
from typing import NamedTuple

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.family import transliterate
from fairseq_plugins.lexicon.lexicons import Lexicons

LEAST_PAIRS = 5  # fewer prove nothing
_MOST_PAIRS = 200  # drawn evenly, which is enough to tell
_GOOD_ANYWAY = 45
# Points above chance. From 100 pairs, Turkish-Azerbaijani has 16 and 11. Japanese-Indonesian gains nothing by copying.
_LEAST_GAIN, _LEAST_GAIN_BY_COPYING = 8, 5


class Verdict(NamedTuple):
    chrf: float
    copying: float  # letter for letter, if the scripts differ
    is_related: bool


def judge(lexicons: Lexicons, direction: Direction, pairs: Sequence[tuple[str, str]]) -> Verdict:
    """Chance is what the same lines score against the references of other rows."""
    from sacrebleu import CHRF

    sources, references = zip(*pairs[:: len(pairs) // _MOST_PAIRS + 1], strict=True)
    metric = CHRF(lowercase=True, references=[references])

    def score_and_gain(lines: list[str]) -> tuple[float, float]:
        half = len(lines) // 2
        score, chance = (metric.corpus_score(each, None).score for each in (lines, lines[half:] + lines[:half]))
        return score, score - chance

    chrf, gain = score_and_gain(lexicons.translate_lines(sources, direction))
    copies = transliterate([source.lower() for source in sources], lexicons.tables[direction].letters)
    copying, gain_by_copying = score_and_gain(copies)
    is_related = chrf >= _GOOD_ANYWAY or (gain >= _LEAST_GAIN and gain_by_copying >= _LEAST_GAIN_BY_COPYING)
    return Verdict(chrf, copying, is_related)
