"""Synthetic pairs: invented sentences, and what the lexicons make of them."""

import logging
from random import Random

import numpy as np
import torch.distributed

from ..core.binary import Sentences
from ..core.directions import Direction
from ..core.manifest import Manifest
from ..core.sampling import evenly_spaced
from ..core.vocabulary import Vocabulary
from ..lexicon.lexicons import Lexicons
from .inventor import Inventor, join
from .pairs import Origin, Pairs

logger = logging.getLogger(__name__)

_MOST_SENTENCES = 100_000  # of a language, to take spans from. They are held in memory, word by word
_SENTENCES_AT_ONCE = 64  # the lexicons are quicker on many, and what is left over from the last lot is wasted


class SyntheticPairs:
    def __init__(
        self, manifest: Manifest, vocabulary: Vocabulary, lexicons: Lexicons, directions: list[Direction]
    ) -> None:
        self.vocabulary, self.lexicons, self.directions = vocabulary, lexicons, directions
        self.inventors = {}
        for language in sorted({direction.source for direction in directions}):
            sentences = _sample_sentences(manifest, language)
            cased = [sentence.lower() for sentence in sentences] if vocabulary.lowercase else sentences
            self.inventors[language] = Inventor(cased, lexicons.known_words(language))

    def make(self, tokens: int, longest: int, seed: str) -> list[Pairs]:
        """About `tokens` target pieces, shared evenly by the directions, in sentences of up to `longest` words.

        Several workers each make those of some directions, and exchange them.
        """
        rank, workers = 0, 1
        if torch.distributed.is_initialized():
            rank, workers = torch.distributed.get_rank(), torch.distributed.get_world_size()
        tokens_each = tokens / len(self.directions)
        parts = [self._pairs(direction, tokens_each, longest, seed) for direction in self.directions[rank::workers]]
        if workers == 1:
            return parts
        by_worker: list[list[Pairs]] = [[] for _ in range(workers)]
        torch.distributed.all_gather_object(by_worker, parts)
        by_direction = {part.direction: part for made in by_worker for part in made}
        return [by_direction[direction] for direction in self.directions]

    def _pairs(self, direction: Direction, tokens: float, longest: int, seed: str) -> Pairs:
        rng, inventor = Random(f"{seed} {direction}"), self.inventors[direction.source]
        sources: list[list[int]] = []
        targets: list[list[int]] = []
        made = 0
        while made < tokens:
            sentences = [join(inventor.sentence(rng, longest)) for _ in range(_SENTENCES_AT_ONCE)]
            translations = self.lexicons.translate_lines(sentences, direction)
            for source, target in zip(*map(self.vocabulary.encode, (sentences, translations)), strict=True):
                if made < tokens:
                    sources.append(source)
                    targets.append(target)
                    made += len(target) + 1
        rows = np.arange(len(sources))
        return Pairs(direction, Sentences.of(sources), Sentences.of(targets), rows, Origin.LEXICONS)


def _sample_sentences(manifest: Manifest, language: str) -> list[str]:
    total = sum(1 for _ in manifest.sentences("train", language))
    chosen = set(evenly_spaced(total, _MOST_SENTENCES).tolist())
    if len(chosen) < total:
        logger.warning(f"{language}: synthetic text is made from {len(chosen)} of {total} sentences, evenly spaced")
    return [sentence for number, sentence in enumerate(manifest.sentences("train", language)) if number in chosen]
