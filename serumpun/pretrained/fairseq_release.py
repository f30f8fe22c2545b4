"""Importing fairseq's release of mBART-50: model.pt, sentence.bpe.model, ML50_langs.txt and dict.*.txt."""

from pathlib import Path

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import stored_lines
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.core.vocabulary import SPECIALS
from fairseq_plugins.nn.layers import ACTIVATIONS
from fairseq_plugins.nn.weights import read_checkpoint

from .families import MBART50_LANGUAGES, SUPPORTED, released_model
from .model import Model
from .weight_names import POSITION_OFFSET, from_bart

SUBWORDS = "sentence.bpe.model"


def import_fairseq(folder: Path) -> Model:
    state = read_checkpoint(folder / "model.pt")
    try:
        stored = state.get("args") or state["cfg"]["model"]
        settings, weights = stored if isinstance(stored, dict) else vars(stored), state["model"]
        ffn_dim, embed_dim = weights["encoder.layers.0.fc1.weight"].shape
        shape = Shape(
            embed_dim,
            ffn_dim,
            settings["encoder_attention_heads"],
            settings["encoder_layers"],
            settings["decoder_layers"],
            len(weights["encoder.embed_positions.weight"]) - POSITION_OFFSET,
            settings.get("activation_fn", "relu"),
            not settings.get("no_scale_embedding", False),
            settings.get("encoder_normalize_before", False),
        )
    except (KeyError, TypeError) as error:
        raise UserError(f"{folder / 'model.pt'} lacks {error}, which an mBART checkpoint has. {SUPPORTED}") from None
    if shape.activation not in ACTIVATIONS or settings.get("decoder_attention_heads", shape.heads) != shape.heads:
        raise UserError(f"{folder} has an activation or a decoder shape that mBART does not. {SUPPORTED}")
    labels = (folder / "ML50_langs.txt").read_text(encoding="utf-8").split()
    trained_with = settings.get("langs") or labels
    trained_with = trained_with.split(",") if isinstance(trained_with, str) else list(trained_with)
    codes = [label[:2] for label in labels]
    if labels != trained_with or (sorted(codes) == sorted(MBART50_LANGUAGES) and codes != MBART50_LANGUAGES):
        raise UserError(
            f"{folder / 'ML50_langs.txt'} does not list the tags in the order of the model's rows. Restore it."
        )
    model = released_model(
        str(folder), shape, from_bart(weights, shape), (folder / SUBWORDS).read_bytes(), labels, "mbart50"
    )
    pieces = model.vocabulary.processor.id_to_piece(list(range(len(SPECIALS), model.vocabulary.piece_count)))
    for dictionary in sorted(folder.glob("dict*.txt"))[:1]:
        if [line.rpartition(" ")[0] for line in stored_lines(dictionary)][: len(pieces)] != pieces:
            raise UserError(
                f"{dictionary} does not list the pieces of {SUBWORDS} in their order. Restore the released files."
            )
    model.network()  # checks every weight's shape
    return model
