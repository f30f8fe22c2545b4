"""All that a model is, apart from its weights and vocabulary. Checkpoints and model folders store it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .directions import ZERO_SHOT, Direction
from .errors import UserError
from .files import expecting_our_fields, read_versioned, without_version, write_json
from .layout import Layout
from .vocabulary import Vocabulary

FORMAT = 1
SPEC_FILE = "model.json"


@dataclass
class Shape:
    embed_dim: int
    ffn_dim: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    positions: int = 1024
    activation: str = "gelu"
    scale_embedding: bool = True
    normalize_before: bool = True
    sinusoidal: bool = False  # as in M2M-100 and NLLB: positions are fixed, and embeddings are not normalised
    source_embeddings: bool = False  # the encoder keeps a pretrained table, and the decoder learns one of its own


@dataclass
class ModelSpec:
    shape: Shape
    layout: Layout
    fingerprint: str
    lowercase: bool
    cll_languages: list[str] = field(default_factory=list)
    cll_layers: list[int] = field(default_factory=list)  # counted from 0
    cll_dim: int = 0
    languages: list[str] = field(default_factory=list)  # those it was last trained on
    unseen: list[str] = field(default_factory=list)  # added after pre-training
    directions: dict[str, str] = field(default_factory=dict)  # the kind of each trained direction
    longest_source: int = 256  # in pieces; longer lines are translated in parts
    draft_weight: float = 0.0
    validation_bleu: float | None = None  # of the network alone in training, as a mean over directions
    symbols: int = 0  # the vocabulary's size when it was last trained, for messages
    parent: str = ""  # the name of the released model that it descends from
    licence: str = ""  # the parent's, as the hub spells it
    parent_languages: list[str] = field(default_factory=list)  # the parent translates between any two of these
    added_pieces: int = 0  # the last pieces, which are characters that the parent lacks
    variant: str = ""  # the name under which an extension registered its layers
    subclass: str = ""  # of the fairseq model, if one was trained. Only fairseq can run that

    def kind(self, direction: Direction) -> str:
        return self.directions.get(str(direction), ZERO_SHOT)

    def parent_translates(self, direction: Direction) -> bool:
        """Such a direction gets no synthetic pairs and no draft, which could cost it what the parent knows."""
        return direction.source in self.parent_languages and direction.target in self.parent_languages

    @property
    def untrained_decoder(self) -> bool:
        """Whether this is a pretrained encoder as imported, which cannot translate yet."""
        return self.shape.source_embeddings and not self.directions

    def require_trained(self) -> None:
        if self.untrained_decoder:
            raise UserError(
                f"{self.parent} is only an encoder. Train it first: give a recipe this model as --pretrained."
            )

    def to_json(self) -> str:
        """As checkpoints store it."""
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> "ModelSpec":
        return cls.from_dict(without_version(json.loads(text), FORMAT, "The checkpoint"))

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "ModelSpec":
        return cls(**{**stored, "shape": Shape(**stored["shape"]), "layout": Layout(**stored["layout"])})

    def save(self, folder: Path, vocabulary: Vocabulary) -> None:
        vocabulary.save(folder)
        write_json(folder / SPEC_FILE, {"format": FORMAT, **asdict(self)})


def load_spec(folder: Path) -> tuple[ModelSpec, Vocabulary]:
    what = "a model (a run's model/ folder, or one made by `serumpun import`)"
    with expecting_our_fields(folder / SPEC_FILE):
        spec = ModelSpec.from_dict(read_versioned(folder / SPEC_FILE, FORMAT, what))
    return spec, Vocabulary.load(folder, spec.lowercase, spec.fingerprint)
