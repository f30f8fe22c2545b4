"""Training a SentencePiece model, and renumbering, extending or trimming one."""

import io
import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice
from typing import Any

import sentencepiece

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.vocabulary import BOS, EOS, MASK, PAD, SPECIALS, UNK, Vocabulary, tag

_SAMPLE = 300_000  # sentences, shared evenly by the languages
_PLAIN_PUNCTUATION = {**dict.fromkeys("“”„«»", '"'), **dict.fromkeys("‘’‚", "'"), **dict.fromkeys("–—", "-")}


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


def with_characters(model: bytes, characters: Iterable[str]) -> bytes:
    """The model with a piece for each character that has none, after its own. Other text is split as before."""
    proto = _parse(model)
    known, rarest = {piece.piece for piece in proto.pieces}, min(piece.score for piece in proto.pieces)
    for character in characters:
        if character not in known:
            proto.pieces.add(piece=character, score=rarest)
    return _with_pieces(proto, proto.pieces)


def with_plain_punctuation(model: bytes) -> bytes:
    """The model that reads the typographic quotation marks and dashes which it lacks as plain ones."""
    proto = _parse(model)
    known = {piece.piece for piece in proto.pieces}
    rules = {mark: plain for mark, plain in _PLAIN_PUNCTUATION.items() if mark not in known}
    if not rules:
        return model
    if proto.normalizer_spec.precompiled_charsmap:
        rules = dict(sentencepiece.SentencePieceNormalizer(model_proto=model).decompile()) | rules
    compiled = sentencepiece.SentencePieceNormalizer(norm_map=list(rules.items())).serialized_normalizer_spec()
    proto.normalizer_spec.precompiled_charsmap = proto.normalizer_spec.FromString(compiled).precompiled_charsmap
    return _with_pieces(proto, proto.pieces)


@cache
def script_of(character: str) -> str:
    """LATIN, ARABIC, CJK and so on: the first word of a letter's name. Empty for what all scripts share."""
    if not character.isalpha() or unicodedata.category(character) == "Lm":
        return ""
    return unicodedata.name(character, "").partition(" ")[0]


def pieces_in_same_scripts(pieces: Sequence[str], used: set[int]) -> set[int]:
    """The ids of all pieces that are written only in the scripts of the `used` ones."""
    scripts = {script_of(character) for index in used if index >= len(SPECIALS) for character in pieces[index]}
    scripts.add("")
    return {index for index, piece in enumerate(pieces) if scripts.issuperset(map(script_of, piece))}


def trim(model: bytes, used: Iterable[int]) -> tuple[bytes, list[int]]:
    """A model that splits text into the `used` pieces as before, and the old id of each of its pieces.

    Single characters stay, so any other text is split into smaller pieces and never becomes unknown.
    """
    proto = _parse(model)
    needed = {proto.pieces[index].piece for index in used}
    if proto.trainer_spec.model_type == proto.trainer_spec.BPE:  # it reaches a piece by merging its parts
        needed = {part for text in needed for part in _substrings(text)}
    kept = [
        index
        for index, piece in enumerate(proto.pieces)
        if piece.type != piece.NORMAL or len(piece.piece) == 1 or piece.piece in needed
    ]
    return _with_pieces(proto, [proto.pieces[index] for index in kept]), kept


def _substrings(text: str) -> Iterator[str]:
    return (text[start:end] for start, end in combinations(range(len(text) + 1), 2))
