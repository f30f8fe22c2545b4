"""The released models' vocabularies and tag layouts."""

from collections.abc import Sequence

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import parse_language
from fairseq_plugins.core.layout import Layout
from fairseq_plugins.core.spec import ModelSpec, Shape
from fairseq_plugins.core.vocabulary import MASK, Vocabulary, tag
from fairseq_plugins.nn.weights import Weights
from preprocess.subwords import in_fairseq_order

from .model import Model

INDOBART_LANGUAGES = ("jav", "sun", "ind")
MBART50_LANGUAGES = (
    "ar cs de en es et fi fr gu hi it ja kk ko lt lv my ne nl ro ru si tr vi zh af az bn fa he hr id ka km mk ml "
    "mn mr pl ps pt sv sw ta te th tl uk ur xh gl sl"
).split()
SUPPORTED = "Supported: IndoBART, mBART-50 (from transformers or fairseq), and this toolkit's own models."


def released_model(
    name: str, shape: Shape, weights: Weights, subwords: bytes, labels: Sequence[str], style: str
) -> Model:
    """The embedding rows are the pieces, then a tag for each of `labels`, then perhaps `<mask>`."""
    languages = [parse_language(label) for label in labels]
    lowercase, model = style == "indobart", in_fairseq_order(subwords)
    vocabulary = Vocabulary(model, [*map(tag, languages), MASK], lowercase)
    if (rows := len(weights["embed_tokens"])) == len(vocabulary) - 1:
        vocabulary = Vocabulary(model, vocabulary.controls[:-1], lowercase)
    if rows != len(vocabulary):
        raise UserError(
            f"{name} has {rows} embedding rows, but its {vocabulary.piece_count} pieces, {len(languages)} tags "
            f"and mask make {len(vocabulary)}. {SUPPORTED}"
        )
    layout = Layout(style, target_tag="decoder", source_tag=True)
    return Model(ModelSpec(shape, layout, vocabulary.fingerprint, lowercase, languages=languages), vocabulary, weights)
