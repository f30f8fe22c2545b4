"""Opening a model of any supported kind."""

from pathlib import Path

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import SPEC_FILE

from .fairseq_release import SUBWORDS, import_fairseq
from .families import SUPPORTED
from .huggingface import download, import_huggingface
from .model import Model


def open_model(name: str) -> Model:
    folder = Path(name)
    if not folder.exists():
        if folder.is_absolute() or name.startswith(".") or name.count("/") > 1:
            raise UserError(f"{name} does not exist. Give a model's folder, or its name on the hub.")
        folder = download(name)
    if (folder / SPEC_FILE).is_file():
        return Model.load(folder)
    if (folder / "config.json").is_file():
        return import_huggingface(folder, name)
    if (folder / SUBWORDS).is_file():
        return import_fairseq(folder)
    raise UserError(f"{name} is not a model's folder: it has no {SPEC_FILE}, config.json or {SUBWORDS}. {SUPPORTED}")


def adapt(model: Model, manifest: Manifest) -> Model:
    """Trim to the training text, and add its missing languages from the first of them that the model has."""
    known = [language for language in manifest.languages if language in model.vocabulary.languages]
    if not known:
        raise UserError(
            f"The model has none of {', '.join(manifest.languages)}. Choose a relative first: "
            f"serumpun import MODEL --add-language {manifest.languages[0]}=LANGUAGE --out NEW_MODEL"
        )
    added = {language: known[0] for language in manifest.languages if language not in known}
    text = (sentence for language in manifest.languages for sentence in manifest.sentences("train", language))
    # A small vocabulary costs little, and trimming it would only lose what the model has learnt.
    return (model.trimmed_to(text) if len(model.vocabulary) > 10_000 else model).with_languages(added)
