"""Training a SentencePiece model, and renumbering or trimming one."""

import io
import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import sentencepiece

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.vocabulary import BOS, EOS, MASK, PAD, SPECIALS, UNK, Vocabulary, tag

_SAMPLE = 300_000  # sentences, shared evenly by the languages


def train_vocabulary(manifest: Manifest, size: int | None) -> Vocabulary:
    sample: list[str] = []
    for language in manifest.languages:
        rows = sum(corpus.rows for corpus in manifest.holding("train", language))
        # Spread over the whole corpus: CCMatrix has its easiest sentences first.
        sample += islice(manifest.sentences("train", language), 0, None, 1 + rows * len(manifest.languages) // _SAMPLE)
    text = "\n".join(sample).lower() if manifest.lowercase else "\n".join(sample)
    least = len(set(text)) + 256 + len(SPECIALS)
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sorted(text.split("\n"))),
            model_writer=model,
            model_type="bpe",
            vocab_size=size or min(least + round(4.5 * math.sqrt(len(text))), 32_000),
            hard_vocab_limit=False,
            byte_fallback=True,  # no character is ever unknown
            split_digits=True,
            normalization_rule_name="identity",
            max_sentence_length=20_000,
            bos_id=BOS,
            pad_id=PAD,
            eos_id=EOS,
            unk_id=UNK,
            num_threads=1,
            minloglevel=2,
        )
    except (RuntimeError, ValueError):
        raise UserError(f"--vocab-size {size} is too small for this text's characters. Use at least {least}.") from None
    return Vocabulary(model.getvalue(), [MASK, *map(tag, manifest.languages)], manifest.lowercase)


def _parse(model: bytes) -> Any:
    from google.protobuf.message import DecodeError
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    try:
        proto = ModelProto.FromString(model)
    except DecodeError:
        proto = ModelProto()
    if not proto.pieces:
        raise UserError("The subword model is not a SentencePiece model. Give the binary .model file.")
    return proto


def _with_pieces(proto: Any, pieces: Sequence[Any]) -> bytes:
    model = type(proto)(trainer_spec=proto.trainer_spec, normalizer_spec=proto.normalizer_spec, pieces=pieces)
    spec = model.trainer_spec
    spec.bos_id, spec.pad_id, spec.eos_id, spec.unk_id, spec.vocab_size = BOS, PAD, EOS, UNK, len(pieces)
    spec.bos_piece, spec.pad_piece, spec.eos_piece, spec.unk_piece = SPECIALS
    return model.SerializeToString(deterministic=True)


def in_fairseq_order(model: bytes) -> bytes:
    """The same model with fairseq's four special symbols first. That is how mBART numbers its pieces."""
    proto = _parse(model)
    kind = type(proto.pieces[0])
    specials = [kind(piece=name, type=kind.UNKNOWN if name == "<unk>" else kind.CONTROL) for name in SPECIALS]
    rest = [piece for piece in proto.pieces if piece.piece not in SPECIALS and piece.type != kind.UNKNOWN]
    return _with_pieces(proto, specials + rest)


def trim(model: bytes, used: Iterable[int]) -> tuple[bytes, list[int]]:
    """A model that splits text into the `used` pieces as before, and the old id of each of its pieces.

    Single characters stay, so any other text is split into smaller pieces and never becomes unknown.
    """
    proto = _parse(model)
    needed = {proto.pieces[index].piece for index in used}
    if proto.trainer_spec.model_type == proto.trainer_spec.BPE:  # it reaches a piece by merging its parts
        needed = {text[i:j] for text in needed for j in range(1, len(text) + 1) for i in range(j)}
    kept = [
        index
        for index, piece in enumerate(proto.pieces)
        if piece.type != piece.NORMAL or len(piece.piece) == 1 or piece.piece in needed
    ]
    return _with_pieces(proto, [proto.pieces[index] for index in kept]), kept
