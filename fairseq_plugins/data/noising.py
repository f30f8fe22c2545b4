"""mBART's denoising objective, as pairs from a language to itself."""

from dataclasses import replace

import torch
from fairseq.data import DenoisingDataset, Dictionary, data_utils

from ..core.binary import Sentences
from ..core.layout import MOST_AROUND
from ..core.vocabulary import BOS, EOS, MASK, WORD_START, Vocabulary
from .pairs import Pairs


class Noiser:
    """fairseq's text infilling: spans of words, of Poisson length, each become one mask."""

    def __init__(self, vocabulary: Vocabulary, dictionary: Dictionary, mask: float) -> None:
        self.mask = mask
        starts_word = [index <= EOS or symbol.startswith(WORD_START) for index, symbol in enumerate(vocabulary.symbols)]
        self.noising = DenoisingDataset(
            dataset=None,
            sizes=None,
            vocab=dictionary,
            mask_idx=vocabulary.control_id(MASK),
            mask_whole_words=torch.tensor(starts_word, dtype=torch.uint8),
            shuffle=False,
            seed=0,
            mask=mask,
            mask_random=0.0,
            insert=0.0,
            rotate=0.0,
            permute_sentences=0.0,
            bpe=None,
            replace_length=1,
            mask_length="span-poisson",
            poisson_lambda=3.5,
        )

    def __call__(self, ids: list[int], seed: tuple[int, ...]) -> list[int]:
        with data_utils.numpy_seed(*seed), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(hash(seed) % 2**63)
            return self.noising.add_whole_word_mask(torch.tensor([BOS, *ids, EOS]), self.mask)[1:-1].tolist()

    def noised(self, part: Pairs, seed: int, epoch: int, positions: int) -> Pairs:
        return replace(part, sources=_Noised(part.sources, self, (seed, epoch), positions - MOST_AROUND))


class _Noised(Sentences):
    """Noises a sentence when it is read, which happens in the data loader's workers."""

    def __init__(self, clean: Sentences, noiser: Noiser, seed: tuple[int, int], longest: int) -> None:
        super().__init__(clean.tokens, clean.sizes, clean.offsets)
        self.noiser, self.seed, self.longest = noiser, seed, longest

    def __getitem__(self, row: int) -> list[int]:
        # Spans of length 0 insert a mask, so the noised text can be the longer one.
        return self.noiser(super().__getitem__(row), (*self.seed, row))[: self.longest]
