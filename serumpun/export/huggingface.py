"""One plain transformers model per target language, with a tokeniser that adds its tags."""

import gc
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F

from fairseq_plugins.core.layout import Frame
from fairseq_plugins.core.spec import ModelSpec, Shape
from fairseq_plugins.core.vocabulary import BOS, EOS, PAD
from fairseq_plugins.nn.weights import Weights

from ..pretrained.checking import Probe, difference, load_original, quiet_transformers
from ..pretrained.model import Model
from ..pretrained.weight_names import POSITION_OFFSET, to_bart
from .folding import check_export, fold
from .model_card import model_card, trained_sources
from .tokenizer import transformers_tokenizer

_SPECIAL_IDS = {"bos_token_id": BOS, "pad_token_id": PAD, "eos_token_id": EOS}


def export_huggingface(model: Model, source: str, target: str, folder: Path, validation: Mapping[str, Any]) -> None:
    """`validation` has the scores that `pack` measured."""
    frame = model.spec.layout.frame(model.vocabulary, source, target)
    transformers_model(model, source, target).save_pretrained(folder)
    transformers_tokenizer(model.vocabulary, frame, model.spec.shape.positions).save_pretrained(folder)
    (folder / "README.md").write_text(model_card(model.spec, source, target, validation), encoding="utf-8")
    gc.collect()
    probe = Probe.of(range(len(model.vocabulary)))
    exported = probe.theirs(load_original(folder, "the export", is_encoder=False))
    check_export(difference(exported, probe.ours(model.network(), frame.language)))


def usual_source(spec: ModelSpec, target: str) -> str:
    """The first language that the model was trained to translate into `target`, or else its first other one."""
    candidates = [*trained_sources(spec, target), *spec.languages]
    return next((language for language in candidates if language != target), target)


def transformers_model(model: Model, source: str, target: str) -> Any:
    transformers, shape = quiet_transformers(), model.spec.shape
    frame = model.spec.layout.frame(model.vocabulary, source, target)
    weights = fold(model, target, same_width=True)
    config = _config(shape, weights, frame)
    with torch.device("meta"):
        exported = transformers.AutoModelForSeq2SeqLM.from_config(config)
    exported.load_state_dict(_state(weights, shape), assign=True)
    exported.tie_weights()
    if shape.sinusoidal:  # they are no part of the state
        for stack in (exported.model.encoder, exported.model.decoder):
            stack.embed_positions.weights = F.pad(weights["encoder.embed_positions"], (0, 0, POSITION_OFFSET, 0))
    exported.generation_config = _generation_config(model, frame)
    return exported


def _config(shape: Shape, weights: Weights, frame: Frame) -> Any:
    kind = "m2m_100" if shape.sinusoidal else "mbart" if shape.normalize_before else "bart"
    config = quiet_transformers().AutoConfig.for_model(
        kind,
        vocab_size=len(weights["embed_tokens"]),
        d_model=shape.embed_dim,
        encoder_layers=shape.encoder_layers,
        decoder_layers=shape.decoder_layers,
        encoder_attention_heads=shape.heads,
        decoder_attention_heads=shape.heads,
        encoder_ffn_dim=shape.ffn_dim,
        decoder_ffn_dim=len(weights["decoder.layers.0.ffn.fc1.bias"]),
        encoder_layerdrop=0.0,
        decoder_layerdrop=0.0,
        max_position_embeddings=shape.positions,
        activation_function=shape.activation,
        scale_embedding=shape.scale_embedding,
        tie_word_embeddings=not shape.source_embeddings,
        decoder_start_token_id=frame.before_target[0],
        **_SPECIAL_IDS,
    )
    config.normalize_before = shape.normalize_before  # CTranslate2's own converter reads it
    return config


def _state(weights: Weights, shape: Shape) -> Weights:
    state, table = to_bart(weights, shape), weights["embed_tokens"]
    state |= dict.fromkeys(("lm_head.weight", "model.decoder.embed_tokens.weight"), table)
    state["model.encoder.embed_tokens.weight"] = weights.get("embed_source", table)
    if not shape.sinusoidal:
        state["final_logits_bias"] = torch.zeros(1, len(table))
    # safetensors refuses weights that share memory, unless they are tied. Queries, keys and values do.
    return {
        name: weight.clone() if shape.source_embeddings or "_proj." in name else weight
        for name, weight in state.items()
    }


def _generation_config(model: Model, frame: Frame) -> Any:
    start, *forced = frame.before_target
    return quiet_transformers().GenerationConfig(
        decoder_start_token_id=start,
        forced_bos_token_id=forced[0] if forced else None,
        # Unlike suppress_tokens, bad words are applied before the forced symbol, which may be one of them.
        bad_words_ids=[[index] for index in model.vocabulary.never_generated()],
        min_length=len(frame.before_target) + 1,
        max_length=min(3 * model.spec.longest_source + 20, model.spec.shape.positions),
        num_beams=4,
        **_SPECIAL_IDS,
    )
