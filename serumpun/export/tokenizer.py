"""A tokeniser for transformers that splits text as our vocabulary does, and adds the tags of one direction."""

from typing import Any

import tokenizers
import transformers
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import decoders, normalizers, pre_tokenizers, processors

from fairseq_plugins.core.layout import Frame
from fairseq_plugins.core.vocabulary import BOS, EOS, PAD, SPECIALS, UNK, WORD_START, Vocabulary


def transformers_tokenizer(vocabulary: Vocabulary, frame: Frame, positions: int) -> Any:
    proto = ModelProto.FromString(vocabulary.subword_model)
    tokenizer = tokenizers.Tokenizer(_subword_model(proto))
    tokenizer.normalizer = _normaliser(proto, vocabulary.lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(WORD_START)
    to_text = [decoders.Replace(WORD_START, " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(to_text)
    tokenizer.add_special_tokens([*SPECIALS, *vocabulary.controls])
    tokenizer.post_processor = _tagger(vocabulary, frame)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        bos_token=SPECIALS[BOS],
        pad_token=SPECIALS[PAD],
        eos_token=SPECIALS[EOS],
        unk_token=SPECIALS[UNK],
        model_max_length=positions,
        model_input_names=["input_ids", "attention_mask"],
        split_special_tokens=True,  # text that looks like a tag stays text
    )


def _subword_model(proto: Any) -> Any:
    byte_fallback = proto.trainer_spec.byte_fallback
    if proto.trainer_spec.model_type != proto.trainer_spec.BPE:
        return tokenizers.models.Unigram([(piece.piece, piece.score) for piece in proto.pieces], UNK, byte_fallback)
    ids = {piece.piece: index for index, piece in enumerate(proto.pieces)}
    ordinary = [piece for piece in proto.pieces if piece.type == piece.NORMAL]
    # SentencePiece merges any two neighbours that spell a piece, the best piece first.
    merges = []
    for piece in sorted(ordinary, key=lambda piece: -piece.score):
        for cut in range(1, len(piece.piece)):
            left, right = piece.piece[:cut], piece.piece[cut:]
            if left in ids and right in ids:
                merges.append((left, right))
    return tokenizers.models.BPE(ids, merges, unk_token=SPECIALS[UNK], fuse_unk=True, byte_fallback=byte_fallback)


def _normaliser(proto: Any, lowercase: bool) -> Any:
    single_spaces = normalizers.Replace(tokenizers.Regex(r"\s+"), " ")
    steps: list[Any] = [single_spaces, normalizers.NFC()]
    if lowercase:
        steps.append(normalizers.Lowercase())
    if rules := proto.normalizer_spec.precompiled_charsmap:
        steps += [normalizers.Precompiled(rules), single_spaces]
    return normalizers.Sequence([*steps, normalizers.Strip()])


def _tagger(vocabulary: Vocabulary, frame: Frame) -> Any:
    symbols = vocabulary.symbols
    before = [symbols[index] for index in frame.before_source]
    after = [symbols[index] for index in frame.after_source]
    special = [(symbols[index], index) for index in {*frame.before_source, *frame.after_source}]
    return processors.TemplateProcessing([*before, "$A", *after], special_tokens=special)
