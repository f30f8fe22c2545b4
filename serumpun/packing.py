"""Making a model folder from a checkpoint, with the settings that validation data chooses."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_folder
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import ModelSpec
from fairseq_plugins.core.vocabulary import Vocabulary
from fairseq_plugins.decoding.devices import find_device
from fairseq_plugins.decoding.engine import NetworkEngine
from fairseq_plugins.decoding.options import SearchOptions
from fairseq_plugins.decoding.search import NetworkSearch
from fairseq_plugins.lexicon.lexicons import LEXICONS_FILE, Lexicons
from fairseq_plugins.nn.weights import (
    Weights,
    build_network,
    checkpoint_spec,
    network_weights,
    read_checkpoint,
    save_model,
)

from .evaluation import tuning
from .evaluation.identifier import Identifier
from .export.shortlist import save_shortlists
from .model import LEXICON, NETWORK, EngineChoice

_SYSTEMS = {"lexicon": "the lexicons", "network": "the network alone", "network_with_draft": "with its draft"}


@dataclass
class Measured:
    draft_weight: float
    bleu: dict[str, dict[str, float]]  # by the direction's name, then by system
    covered: list[Direction]  # by the lexicons
    left_to_lexicons: list[Direction]

    def engine_choice(self) -> EngineChoice:
        default = {str(way): LEXICON if way in self.left_to_lexicons else NETWORK for way in self.covered}
        return EngineChoice(default, self.bleu)

    def describe(self) -> str:
        lines = []
        if self.bleu:
            means = (f"{name} {fmean(row[key] for row in self.bleu.values()):.2f}" for key, name in _SYSTEMS.items())
            lines.append(f"Validation BLEU: {', '.join(means)}. The draft weight is {self.draft_weight:g}.")
        lines.append(
            f"The lexicons are the default in {len(self.left_to_lexicons)} of the {len(self.covered)} directions that "
            "they cover: they are faster, so the network must be clearly better. Choose with `translate --engine`."
        )
        return "\n".join(lines)


def pack(
    checkpoint: Path, data: Path, out: Path, lexicons_file: Path | None = None, draft_weight: float | None = None
) -> Measured | None:
    """Without lexicons, there is nothing to measure."""
    SearchOptions(draft_weight=draft_weight)  # refuses a weight that no search would take
    manifest = Manifest.load(data)
    spec, weights = _read_network(checkpoint, manifest)
    vocabulary = Vocabulary.load(data, spec.lowercase, spec.fingerprint)
    measured = None
    with new_folder(out, "pack") as folder:
        if lexicons_file:
            lexicons = Lexicons.load(lexicons_file)
            search = NetworkSearch([build_network(spec, vocabulary, weights).to(find_device(None))])
            measured = _measure(manifest, NetworkEngine(spec, vocabulary, search, lexicons), lexicons, draft_weight)
            spec.draft_weight = measured.draft_weight
            lexicons.save(folder / LEXICONS_FILE)
            measured.engine_choice().save(folder)
        save_model(folder, spec, vocabulary, weights)
        save_shortlists(folder, manifest, vocabulary)
        Identifier.train(manifest).save(folder)
    return measured


def _read_network(checkpoint: Path, manifest: Manifest) -> tuple[ModelSpec, Weights]:
    state = read_checkpoint(checkpoint)
    spec = checkpoint_spec(state, checkpoint)
    if spec.fingerprint != manifest.fingerprint:
        raise UserError(f"{checkpoint} was trained with another vocabulary than {manifest.folder} has.")
    return spec, network_weights(state["model"])


def _measure(manifest: Manifest, engine: NetworkEngine, lexicons: Lexicons, weight: float | None) -> Measured:
    covered = [direction for direction in lexicons.directions if set(direction) <= set(engine.spec.languages)]
    sample = tuning.Sample.draw(manifest, covered)
    by_lexicons = tuning.translate_by_lexicons(sample, lexicons)
    by_network = tuning.translate_by_network(sample, engine, tuning.DRAFT_WEIGHTS if weight is None else (0.0, weight))
    if weight is None:
        weight = tuning.choose_draft_weight(sample, by_network, engine.spec)
    scores = dict(zip(_SYSTEMS, map(sample.bleu, (by_lexicons, by_network[0.0], by_network[weight])), strict=True))
    bleu = {str(way): {system: round(own[way], 2) for system, own in scores.items()} for way in sample.sources}
    left = tuning.where_lexicons_suffice(sample, by_lexicons, by_network[weight], covered, engine.spec)
    return Measured(weight, bleu, covered, left)
