"""Corrections for a sentence that is unlike the corpus, such as news for a model of reviews.

The rankers learn from the corpus, so they cannot learn these. They were tuned from NusaX to FLORES-200 dev.
Such a sentence shows by having more unknown words than the corpus's own sentences would.
"""

import numpy as np

from .context import Options
from .language import Language

# Each correction grows from none to all between two values of that excess.
_CHOICE_RAMP, _DOUBT_RAMP = (-0.03, 0.07), (0.08, 0.16)
# In nats, for each unit of the feature.
_UNTRANSLATED_TEXT_WEIGHT, _FLUENCY_WEIGHT, _KNOWN_WEIGHT, _FREQUENCY_WEIGHT = 0.5, 0.7, 0.3, 0.05
_DOUBT, _DOUBT_OF_CAPITALS, _FLATTENING = 0.9, 0.4, 0.2
_SMOOTHING = 0.5
_LEAST_UNTRANSLATED_TEXT = 0.1  # as a share of the translated text


def _unlikeness(options: Options, source: Language, ramp: tuple[float, float]) -> np.ndarray:
    return np.interp(options.features["sentence_unknown"] - source.usual_unknown_share, ramp, (0, 1))


def preferences(options: Options, source: Language, target: Language) -> np.ndarray:
    """In nats: trust the corpus's habits less, and all that is known of the target language more."""
    features = options.features
    nats = _FLUENCY_WEIGHT * (features["fluency_left"] + features["fluency_right"])
    nats += _KNOWN_WEIGHT * (features["in_target"] > 0) + _FREQUENCY_WEIGHT * features["in_target"]
    nats += _UNTRANSLATED_TEXT_WEIGHT * (features["word_total"] > 0) * _log_frequency_ratios(options.ids, target)
    return _unlikeness(options, source, _CHOICE_RAMP) * nats


def _log_frequency_ratios(ids: np.ndarray, language: Language) -> np.ndarray | float:
    """How much commoner each word is in the text without translations than in the translated sentences."""
    translated, whole = language.translated_counts, language.counts
    size = (whole.total - translated.total) / max(translated.total, 1)
    if size < _LEAST_UNTRANSLATED_TEXT:
        return 0.0
    counts = translated[ids]
    return np.log(((whole[ids] - counts) / size + _SMOOTHING) / (counts + _SMOOTHING))


def doubted(logits: np.ndarray, options: Options, source: Language) -> np.ndarray:
    """Of confidences. A word with a capital is mostly a name, which is as safe in any text."""
    doubt = np.where(options.features["has_capital"], _DOUBT_OF_CAPITALS, _DOUBT) + _FLATTENING * logits
    return logits - _unlikeness(options, source, _DOUBT_RAMP) * doubt
