"""The network engine in the form that fairseq-generate and fairseq-interactive call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..core.directions import Direction
from ..core.errors import UserError
from ..core.files import write_lines
from ..core.vocabulary import EOS, Vocabulary
from ..data.pairs import Example, PairDataset
from ..decoding.engine import NetworkEngine
from ..decoding.options import SearchOptions
from ..decoding.ranking import Translation

_UNSUPPORTED = (
    *("constraints", "prefix_size", "print_alignment", "no_repeat_ngram_size", "lm_path", "match_source_len"),
    *("score_reference", "replace_unk"),
)


def search_options(cfg: Any, draft_weight: float | None, margin: float) -> SearchOptions:
    """Read fairseq's generation options."""
    unsupported = [name for name in _UNSUPPORTED if getattr(cfg, name)]
    unsupported += [name for name in ("diverse_beam_groups", "diversity_rate") if getattr(cfg, name) > 0]
    if unsupported:
        raise UserError(f"--{unsupported[0].replace('_', '-')} is not supported by direction_translation.")
    if not cfg.sampling and (cfg.sampling_topk > 0 or cfg.sampling_topp > 0):
        raise UserError("--sampling-topk and --sampling-topp need --sampling.")
    # fairseq's default cap of 200 would cut long translations and let short ones ramble.
    limit = (
        {} if (cfg.max_len_a, cfg.max_len_b) == (0, 200) else {"max_len_a": cfg.max_len_a, "max_len_b": cfg.max_len_b}
    )
    return SearchOptions(
        beam=cfg.beam,
        nbest=cfg.nbest,
        length_penalty=0 if cfg.unnormalized else cfg.lenpen,
        sampling=cfg.sampling,
        top_k=max(cfg.sampling_topk, 0),
        top_p=cfg.sampling_topp if cfg.sampling_topp > 0 else 1.0,
        temperature=cfg.temperature,
        draft_weight=draft_weight,
        margin=margin,
        **limit,
    )


@dataclass
class Generator:
    engine: NetworkEngine
    options: SearchOptions
    eos: int = EOS

    def __call__(self, lines: Sequence[str], directions: Sequence[Direction]) -> list[list[tuple[str, Translation]]]:
        """Each line's n best translations, with their text."""
        sentences = self.engine.read(lines, directions)
        found = self.engine.nbest(sentences, directions, self.options)
        return [
            [(self.engine.text(sentence, translation, direction), translation) for translation in translations]
            for sentence, direction, translations in zip(sentences, directions, found, strict=True)
        ]

    def as_fairseq(self, text: str, translation: Translation) -> dict:
        """Where the text is not piece for piece what the network wrote, each piece gets the mean score."""
        tokens = [*self.engine.vocabulary.encode([text])[0], EOS]
        is_as_written = len(translation.log_probs) == len(tokens)
        scores = translation.log_probs if is_as_written else [translation.score] * len(tokens)
        return {
            "tokens": torch.tensor(tokens),
            "score": translation.score,
            "positional_scores": torch.tensor(scores),
            "alignment": None,
        }


class TypedLines(PairDataset):
    """fairseq-interactive drops a batch's ids on its way to `inference_step`, but passes on its constraints."""

    def collater(self, samples: list[Example]) -> dict:
        batch = super().collater(samples)
        return batch | {"constraints": batch["id"]}


class Detokeniser:
    """Takes the place of fairseq's `--bpe`, so that `D-` lines are plain text."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.ids = {symbol: index for index, symbol in enumerate(vocabulary.symbols)}

    def decode(self, pieces: str) -> str:
        symbols = pieces.split()
        if not all(symbol in self.ids for symbol in symbols):  # --post-process has joined them already
            return pieces
        return self.vocabulary.decode([self.ids[symbol] for symbol in symbols])


class HypothesisFiles:
    """Collects fairseq-generate's output, which comes in batch order, and writes SRC-TGT.txt once it is whole."""

    def __init__(self, folder: Path, sizes: Mapping[Direction, int]) -> None:
        self.folder, self.sizes = folder, sizes
        self.found: dict[Direction, dict[int, str]] = {direction: {} for direction in sizes}

    def add(self, index: int, direction: Direction, translation: str) -> None:
        found = self.found[direction]
        found[index] = translation
        if len(found) == self.sizes[direction]:
            write_lines(self.folder / f"{direction}.txt", (found[index] for index in sorted(found)))
