"""The language identifier behind the off-target rate (Appendix A of Hudi et al.) and `translate` without --from."""

import random
import struct
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import fasttext

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import write_lines
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.text.tokens import lower_case_tokens

from ..model import IDENTIFIER_FILE

_LABEL = "__label__"
_HEADER = struct.Struct("=8xi60xi")
_SENTENCES = 20_000  # of each language


def _features(text: str) -> str:
    return " ".join(" ".join(lower_case_tokens(text)).replace(_LABEL, " ").split())


def _is_whole(path: Path) -> bool:
    """fastText checks neither its writes nor its reads, and takes all memory on a short file.

    A whole one ends with the output matrix, whose shape its header gives.
    """
    content = path.read_bytes()
    if len(content) < _HEADER.size:
        return False
    width, labels = _HEADER.unpack_from(content)
    return content[: -4 * labels * width].endswith(struct.pack("=qq", labels, width))


class Identifier:
    def __init__(self, model: "fasttext.FastText._FastText") -> None:
        self.model = model

    @classmethod
    def train(cls, manifest: Manifest) -> "Identifier":
        """The paper's settings, on the training text. Every language has as many lines, so none is favoured."""
        texts = []
        for language in manifest.languages:
            rows = sum(corpus.rows for corpus in manifest.holding("train", language))
            sample = islice(manifest.sentences("train", language), 0, None, 1 + rows // _SENTENCES)
            texts.append([f"{_LABEL}{language} {_features(sentence)}" for sentence in sample])
        lines = [text[index % len(text)] for text in texts for index in range(max(map(len, texts)))]
        random.Random(0).shuffle(lines)
        # 75 epochs at the paper's 2,500 lines. More text needs fewer.
        epochs = max(5, min(round(75 * 2500 / len(lines)), 500))
        with tempfile.TemporaryDirectory() as scratch:
            write_lines(path := Path(scratch) / "train.txt", lines)
            return cls(fasttext.train_supervised(str(path), dim=12, lr=0.088, epoch=epochs, thread=1, verbose=0))

    @classmethod
    def load(cls, folder: Path) -> "Identifier":
        if not (folder / IDENTIFIER_FILE).is_file():
            raise UserError(f"{folder} has no language identifier. Name the source language, with --from.")
        if not _is_whole(folder / IDENTIFIER_FILE):
            raise UserError(f"{folder / IDENTIFIER_FILE} is damaged or cut short. Copy the model again.")
        return cls(fasttext.load_model(str(folder / IDENTIFIER_FILE)))

    def save(self, folder: Path) -> None:
        self.model.save_model(str(folder / IDENTIFIER_FILE))
        if not _is_whole(folder / IDENTIFIER_FILE):
            raise UserError("The language identifier was cut short. Free some disk space, and run the command again.")

    def chances(self, lines: Sequence[str]) -> list[list[tuple[str, float]]]:
        """For each line, the languages with their chances, the likeliest first."""
        labels, chances = self.model.predict([_features(line) for line in lines], k=-1)
        return [
            [(label.removeprefix(_LABEL), min(float(chance), 1.0)) for label, chance in zip(*found, strict=True)]
            for found in zip(labels, chances, strict=True)
        ]

    def identify(self, lines: Sequence[str]) -> list[str]:
        """A blank line is in no language."""
        return [found[0][0] if line.strip() else "" for line, found in zip(lines, self.chances(lines), strict=True)]
