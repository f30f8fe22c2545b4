"""Corrections for a sentence that is unlike the corpus, such as news for a model of reviews.

The rankers learn from the corpus, so they cannot learn these. They were tuned from NusaX to FLORES-200 dev.
Such a sentence shows by having more new words and pairs of words than the corpus's own sentences would.
"""

import numpy as np

from .context import Options
from .language import Language
from .ranker import Ranker

# Each correction grows from none to all between two values of that excess.
_CHOICE_RAMP, _DOUBT_RAMP = (0.0, 0.08), (0.05, 0.18)
# In nats, for each unit of the feature.
_FLUENCY_WEIGHT, _FREQUENCY_RATIO_WEIGHT = 0.7, 0.7
_KNOWN_WEIGHT = 1.2  # of being a word of the target at all, if nearly all its text is untranslated
_DOUBT, _DOUBT_OF_CAPITALS, _FLATTENING = 0.9, 0.4, 0.2
_SMOOTHING = 0.5


def novelty(options: Options, source: Language, ranker: Ranker) -> np.ndarray:
    """Of each option's sentence, beyond what is usual. Without a ranker that says what is, only words count."""
    if "sentence_novelty" in ranker.means:
        return options.features["sentence_novelty"] - ranker.means["sentence_novelty"]
    return options.features["sentence_unknown"] - source.usual_unknown_share


def preferences(options: Options, novelties: np.ndarray, target: Language) -> np.ndarray:
    """In nats: trust the corpus's habits less, and the target's untranslated text more."""
    if not target.has_untranslated_text:
        return np.zeros(len(novelties))
    features = options.features
    nats = _FLUENCY_WEIGHT * (features["fluency_left"] + features["fluency_right"])
    nats += _KNOWN_WEIGHT * target.untranslated_share * (features["in_target"] > 0)
    nats += _FREQUENCY_RATIO_WEIGHT * (features["word_total"] > 0) * _log_frequency_ratios(options.ids, target)
    return np.interp(novelties, _CHOICE_RAMP, (0, 1)) * nats


def _log_frequency_ratios(ids: np.ndarray, language: Language) -> np.ndarray:
    """How much commoner each word is in the text without translations than in the translated sentences."""
    translated, whole = language.translated_counts, language.counts
    size = (whole.total - translated.total) / max(translated.total, 1)
    return np.log(((whole[ids] - translated[ids]) / size + _SMOOTHING) / (translated[ids] + _SMOOTHING))


def doubted(logits: np.ndarray, options: Options, novelties: np.ndarray) -> np.ndarray:
    """Of confidences. A word with a capital is mostly a name, which is as safe in any text."""
    doubt = np.where(options.features["has_capital"], _DOUBT_OF_CAPITALS, _DOUBT) + _FLATTENING * logits
    return logits - np.interp(novelties, _DOUBT_RAMP, (0, 1)) * doubt
