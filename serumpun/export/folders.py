"""Exporting a model's network, for one target language or for each."""

from pathlib import Path

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_folder
from fairseq_plugins.core.languages import find_language
from fairseq_plugins.core.spec import ModelSpec

from ..model import CTRANSLATE2_FOLDER
from ..model import Model as ModelFolder
from ..pretrained.model import Model
from .shortlist import load_shortlists

_MOST_TARGETS = 20  # of a model as imported: NLLB-200's would take 500 GB


def ctranslate2_folder(
    original: ModelFolder, out: Path, to: str | None, quantization: str, use_shortlists: bool
) -> list[str]:
    """A model folder like the original, with CTranslate2's networks in place of its own. Returns their targets."""
    from .ctranslate2 import export_ctranslate2

    model = Model.load(original.folder)
    targets, label_of = _targets(model.spec, to), model.spec.layout.label
    shortlists = load_shortlists(original.folder) if use_shortlists else {}
    with new_folder(out, "export") as folder:
        for label in dict.fromkeys(map(label_of, targets)):
            shortlist = {piece for name, pieces in shortlists.items() if label_of(name) == label for piece in pieces}
            export_ctranslate2(model, label, folder / CTRANSLATE2_FOLDER / label, quantization, shortlist)
        model.spec.save(folder, model.vocabulary)
        original.copy_companions(folder)
    return targets


def huggingface_folder(original: ModelFolder, out: Path, to: str | None, source: str | None) -> list[Direction]:
    """Returns each target, with the source that its tokeniser assumes."""
    from .huggingface import export_huggingface, usual_source

    model = Model.load(original.folder)
    directions = [
        Direction(find_language(source, model.spec.languages) if source else usual_source(model.spec, target), target)
        for target in _targets(model.spec, to)
    ]
    with new_folder(out, "export") as folder:
        for direction in directions:
            own_folder = folder if to else folder / direction.target
            export_huggingface(model, direction.source, direction.target, own_folder, original.engine_choice.validation)
    return directions


def _targets(spec: ModelSpec, to: str | None) -> list[str]:
    targets = [find_language(to, spec.languages)] if to else spec.languages
    if len(targets) > _MOST_TARGETS and not spec.directions:
        raise UserError(f"Each of the model's {len(targets)} languages would get a whole copy of it. Choose with --to.")
    return targets
