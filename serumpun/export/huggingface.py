"""One plain transformers model per target language, with a tokeniser that adds its tags."""

from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import decoders, normalizers, pre_tokenizers, processors

from fairseq_plugins.core.layout import Frame
from fairseq_plugins.core.vocabulary import BOS, EOS, PAD, SPECIALS, UNK, WORD_START, Vocabulary

from ..pretrained.model import Model
from ..pretrained.weight_names import to_bart
from .folding import fold


def export_huggingface(model: Model, source: str, target: str, folder: Path) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    transformers_model(model, source, target).save_pretrained(folder)
    frame = model.spec.layout.frame(model.vocabulary, source, target)
    _tokenizer(model.vocabulary, frame, model.spec.shape.positions).save_pretrained(folder)


def transformers_model(model: Model, source: str, target: str) -> Any:
    shape, vocabulary = model.spec.shape, model.vocabulary
    frame = model.spec.layout.frame(vocabulary, source, target)
    start, *forced = frame.before_target
    state = to_bart(fold(model, target, same_width=True), shape)
    config = transformers.MBartConfig(
        vocab_size=len(vocabulary),
        d_model=shape.embed_dim,
        encoder_layers=shape.encoder_layers,
        decoder_layers=shape.decoder_layers,
        encoder_attention_heads=shape.heads,
        decoder_attention_heads=shape.heads,
        encoder_ffn_dim=shape.ffn_dim,
        decoder_ffn_dim=len(state["model.decoder.layers.0.fc1.bias"]),
        max_position_embeddings=shape.positions,
        activation_function=shape.activation,
        scale_embedding=shape.scale_embedding,
        bos_token_id=BOS,
        pad_token_id=PAD,
        eos_token_id=EOS,
        decoder_start_token_id=start,
    )
    config.normalize_before = True  # CTranslate2's own converter reads it
    with torch.device("meta"):
        exported: Any = transformers.MBartForConditionalGeneration(config)
    tied = ("lm_head.weight", "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight")
    state = {name: weight.clone() for name, weight in state.items()}  # safetensors refuses views
    state |= dict.fromkeys(tied, state["model.shared.weight"]) | {"final_logits_bias": torch.zeros(1, len(vocabulary))}
    exported.load_state_dict(state, assign=True)
    exported.tie_weights()
    exported.generation_config = transformers.GenerationConfig(
        bos_token_id=BOS,
        pad_token_id=PAD,
        eos_token_id=EOS,
        decoder_start_token_id=start,
        forced_bos_token_id=forced[0] if forced else None,
        # Unlike suppress_tokens, bad words are applied before the forced symbol, which may be one of them.
        bad_words_ids=[[index] for index in vocabulary.never_generated()],
        min_length=len(frame.before_target) + 1,
        max_length=min(3 * model.spec.longest_source + 20, shape.positions),
        num_beams=4,
    )
    return exported


def _tokenizer(vocabulary: Vocabulary, frame: Frame, positions: int) -> Any:
    proto = ModelProto.FromString(vocabulary.subword_model)
    pieces, byte_fallback = [piece.piece for piece in proto.pieces], proto.trainer_spec.byte_fallback
    if proto.trainer_spec.model_type == proto.trainer_spec.BPE:
        ids = {piece: index for index, piece in enumerate(pieces)}
        best_first = sorted((piece for piece in proto.pieces if piece.type == piece.NORMAL), key=lambda p: -p.score)
        splits = ((p.piece[:cut], p.piece[cut:]) for p in best_first for cut in range(1, len(p.piece)))
        merges = [split for split in splits if split[0] in ids and split[1] in ids]
        subwords: Any = tokenizers.models.BPE(
            ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=byte_fallback
        )
    else:
        subwords = tokenizers.models.Unigram([(p.piece, p.score) for p in proto.pieces], UNK, byte_fallback)
    tokenizer = tokenizers.Tokenizer(subwords)
    spaces = normalizers.Replace(tokenizers.Regex(r"\s+"), " ")
    steps: list[Any] = [spaces, normalizers.NFC(), *([normalizers.Lowercase()] if vocabulary.lowercase else [])]
    if charsmap := proto.normalizer_spec.precompiled_charsmap:
        steps += [normalizers.Precompiled(charsmap), spaces]
    tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Strip()])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(WORD_START)
    to_text = [decoders.Replace(WORD_START, " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(to_text)
    tokenizer.add_special_tokens([*SPECIALS, *vocabulary.controls])
    before, after = ([vocabulary.symbols[index] for index in ids] for ids in (frame.before_source, frame.after_source))
    special = [(vocabulary.symbols[index], index) for index in {*frame.before_source, *frame.after_source}]
    tokenizer.post_processor = processors.TemplateProcessing([*before, "$A", *after], special_tokens=special)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        **dict(zip(("bos_token", "pad_token", "eos_token", "unk_token"), SPECIALS, strict=True)),
        model_max_length=positions,
        model_input_names=["input_ids", "attention_mask"],
        split_special_tokens=True,  # text that looks like a tag stays text
    )
