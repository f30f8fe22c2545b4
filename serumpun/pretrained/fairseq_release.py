"""Importing fairseq's release of mBART-50: model.pt, sentence.bpe.model, ML50_langs.txt and dict.*.txt."""

from pathlib import Path
from typing import Any

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import stored_lines
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.core.vocabulary import SPECIALS, Vocabulary
from fairseq_plugins.nn.layers import ACTIVATIONS
from fairseq_plugins.nn.weights import Weights, read_checkpoint
from preprocess.subwords import in_fairseq_order

from .families import MBART50_LANGUAGES, SUPPORTED, mbart_family
from .model import Model
from .weight_names import POSITION_OFFSET, from_bart

SUBWORDS = "sentence.bpe.model"


def import_fairseq(folder: Path) -> Model:
    state = read_checkpoint(folder / "model.pt")
    try:
        stored = state.get("args") or state["cfg"]["model"]
        settings = stored if isinstance(stored, dict) else vars(stored)
        shape = _shape(settings, state["model"])
    except (KeyError, TypeError) as error:
        raise UserError(f"{folder / 'model.pt'} lacks {error}, which an mBART checkpoint has. {SUPPORTED}") from None
    if shape.activation not in ACTIVATIONS or settings.get("decoder_attention_heads", shape.heads) != shape.heads:
        raise UserError(f"{folder} has an activation or a decoder shape that mBART does not. {SUPPORTED}")
    labels = _read_labels(folder / "ML50_langs.txt", settings)
    weights, subwords = from_bart(state["model"], shape), in_fairseq_order((folder / SUBWORDS).read_bytes())
    family = mbart_family(str(folder), subwords, labels, "mbart50", len(weights["embed_tokens"]))
    _check_dictionary(folder, family.vocabulary)
    model = Model.released(str(folder), shape, weights, family)
    model.network()  # checks every weight's shape
    return model


def _shape(settings: dict[str, Any], weights: Weights) -> Shape:
    ffn_dim, embed_dim = weights["encoder.layers.0.fc1.weight"].shape
    return Shape(
        embed_dim=embed_dim,
        ffn_dim=ffn_dim,
        heads=settings["encoder_attention_heads"],
        encoder_layers=settings["encoder_layers"],
        decoder_layers=settings["decoder_layers"],
        positions=len(weights["encoder.embed_positions.weight"]) - POSITION_OFFSET,
        activation=settings.get("activation_fn", "relu"),
        scale_embedding=not settings.get("no_scale_embedding", False),
        normalize_before=settings.get("encoder_normalize_before", False),
    )


def _read_labels(path: Path, settings: dict[str, Any]) -> list[str]:
    labels = path.read_text(encoding="utf-8").split()
    trained_with = settings.get("langs") or labels
    trained_with = trained_with.split(",") if isinstance(trained_with, str) else list(trained_with)
    codes = [label[:2] for label in labels]
    is_shuffled = sorted(codes) == sorted(MBART50_LANGUAGES) and codes != MBART50_LANGUAGES
    if labels != trained_with or is_shuffled:
        raise UserError(f"{path} does not list the tags in the order of the model's rows. Restore it.")
    return labels


def _check_dictionary(folder: Path, vocabulary: Vocabulary) -> None:
    pieces = vocabulary.pieces[len(SPECIALS) :]
    for dictionary in sorted(folder.glob("dict*.txt"))[:1]:  # the release has a copy for each language
        listed = [line.rpartition(" ")[0] for line in stored_lines(dictionary)]
        if listed[: len(pieces)] != pieces:
            raise UserError(
                f"{dictionary} does not list the pieces of {SUBWORDS} in their order. Restore the released files."
            )
