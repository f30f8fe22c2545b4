"""Opening a model of any supported kind, and fitting it to a corpus."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

import langcodes

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import (
    Code,
    find_language,
    matching_languages,
    name_languages,
    read_code,
    split_assignment,
)
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import SPEC_FILE, ModelSpec
from preprocess.subwords import script_of

from . import fairseq_release
from .families import SUPPORTED
from .hub import download
from .huggingface import import_huggingface
from .model import Model

_WORTH_TRIMMING = 10_000  # a smaller vocabulary costs little, and trimming would only lose what the model has learnt
_SCRIPT_SAMPLE = 200  # sentences


def open_model(name: str) -> Model:
    model = _read_model(name)
    if notice := licence_notice(model.spec):
        print(notice)
    return model


def _read_model(name: str) -> Model:
    folder = Path(name)
    if not folder.exists():
        if folder.is_absolute() or name.startswith(".") or name.count("/") > 1:
            raise UserError(f"{name} does not exist. Give a model's folder, or its name on the hub.")
        folder = download(name)
    if (folder / SPEC_FILE).is_file():
        return Model.load(folder)
    if (folder / "config.json").is_file():
        return import_huggingface(folder, name)
    if (folder / fairseq_release.SUBWORDS).is_file():
        return fairseq_release.import_fairseq(folder)
    raise UserError(
        f"{name} is not a model's folder: it has no {SPEC_FILE}, config.json or {fairseq_release.SUBWORDS}. {SUPPORTED}"
    )


def licence_notice(spec: ModelSpec) -> str:
    """Empty unless the parent's licence forbids commercial use."""
    if "-nc" not in spec.licence:
        return ""
    return (
        f"The licence of {spec.parent} is {spec.licence.upper()}: non-commercial use only, with credit to its makers. "
        "That holds for every model made from it."
    )


def parse_added_languages(assignments: Sequence[str], model: Model) -> dict[str, str | None]:
    """From `mad=jav` and the like, each new language and its relative. An encoder's have none."""
    known = model.vocabulary.languages
    if model.spec.untrained_decoder:
        return dict.fromkeys(name_languages([text.partition("=")[0] for text in assignments], known))
    pairs = [split_assignment(text, "ban=ind") for text in assignments]
    names = name_languages([new for new, _ in pairs], known)
    return {name: find_language(relative, known) for name, (_, relative) in zip(names, pairs, strict=True)}


def fitted_to_text(model: Model, sentences: Callable[[], Iterable[str]], trim: bool) -> Model:
    """Add the characters that the text needs, and perhaps trim. `sentences()` gives it, normalised, at each call."""
    if characters := model.vocabulary.unknown_characters(sentences()):
        print(f"Added {len(characters)} characters that the vocabulary lacked: {' '.join(characters[:40])}")
    trimmed = model.trimmed_to(sentences()) if trim else model
    return trimmed.with_characters(characters)


def adapt(model: Model, manifest: Manifest) -> Model:
    """Fit the vocabulary to the training text, and add its missing languages from the first that the model has."""

    def sentences() -> Iterable[str]:
        return (sentence for language in manifest.languages for sentence in manifest.sentences("train", language))

    model = model.with_names(_corpus_names(model, manifest))
    known = [language for language in manifest.languages if language in model.vocabulary.languages]
    if not (known or model.spec.untrained_decoder):
        raise UserError(
            f"The model has none of {', '.join(manifest.languages)}. Choose a relative first: "
            f"serumpun import MODEL --add-language {manifest.languages[0]}=LANGUAGE --out NEW_MODEL"
        )
    relative = None if model.spec.untrained_decoder else known[0]
    added = {language: relative for language in manifest.languages if language not in known}
    return fitted_to_text(model, sentences, trim=len(model.vocabulary) > _WORTH_TRIMMING).with_languages(added)


def _corpus_names(model: Model, manifest: Manifest) -> dict[str, str]:
    """The corpus's name for each language that the released model calls otherwise: ace for ace_Latn, swa for swh."""
    trained_here = model.spec.languages if model.spec.directions else []
    free = [name for name in model.vocabulary.languages if name not in (*manifest.languages, *trained_here)]
    names = {}
    for language in manifest.languages:
        if language in model.vocabulary.languages:
            continue
        candidates = matching_languages(language, free) or [name for name in free if _is_usual_form(name, language)]
        if candidates:
            chosen = _in_script_of(candidates, islice(manifest.sentences("train", language), _SCRIPT_SAMPLE))
            names[chosen] = language
            free.remove(chosen)
    return names


def _is_usual_form(individual: str, macrolanguage: str) -> bool:
    """As Standard Arabic, arb, is of Arabic, ara."""
    codes = read_code(individual), read_code(macrolanguage)
    if not (codes[0] and codes[1]):
        return False
    first, second = (langcodes.Language.get(code.language).prefer_macrolanguage() for code in codes if code)
    return first == second and codes[0].language != codes[1].language


def _in_script_of(candidates: Sequence[str], sentences: Iterable[str]) -> str:
    """Of ace_Arab and ace_Latn, the one that the sentences are written in. Where that does not tell, the first."""
    letters = Counter(script_of(character) for sentence in sentences for character in sentence if character.isalpha())

    def letters_in_its_script(name: str) -> int:
        script = Code.split(name).script
        return letters[langcodes.Language.make(script=script).script_name().upper()] if script else 0

    return max(candidates, key=letters_in_its_script)
