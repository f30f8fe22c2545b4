"""`serumpun prepare`: text in, prepared folder out, in two streaming passes."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_folder
from fairseq_plugins.core.languages import MAX_LANGUAGES
from fairseq_plugins.core.manifest import SPLITS, SYNTHETIC, Manifest
from fairseq_plugins.core.spec import SPEC_FILE, load_spec
from fairseq_plugins.core.vocabulary import MASK, Vocabulary, tag

from .binarise import binarise
from .cleaning import Filters, describe_drops
from .readers.base import ReadOptions, Source
from .readers.naming import codes_of, name_sources
from .readers.sources import find_sources
from .splits import SplitWriter
from .subwords import in_fairseq_order, train_vocabulary

_SMALL_CORPUS = 20_000  # rows


@dataclass(frozen=True)
class Settings:
    reading: ReadOptions
    filters: Filters
    vocabulary: Path | None = None
    vocab_size: int | None = None
    lowercase: bool | None = False  # None: where it helps
    workers: int = 1
    make_vocabulary: Callable[[Manifest], Vocabulary] | None = None  # from the clean text, instead of training one


def prepare(paths: Mapping[str, Sequence[Path]], out: Path, settings: Settings) -> Manifest:
    """`paths` has the files of train, valid, test, mono and synthetic."""
    sources = _find_sources(paths, settings.reading)
    languages = _languages(sources["train"] + sources["mono"], settings.reading)
    given = _given_vocabulary(settings, languages)
    with new_folder(out, "prepare") as folder:
        manifest = Manifest(folder, languages, [], "", bool(settings.lowercase), {})
        text = SplitWriter(manifest, settings.filters, settings.workers)
        _write_text(text, sources)
        _refuse_empty_languages(text)
        if settings.lowercase is None:
            manifest.lowercase = _lower_case_helps(manifest)
        make_vocabulary = settings.make_vocabulary or partial(train_vocabulary, size=settings.vocab_size)
        vocabulary = given or make_vocabulary(manifest)
        if settings.vocabulary:
            _refuse_unknown_letters(settings.vocabulary, manifest)
        vocabulary.save(folder)
        manifest.fingerprint, manifest.lowercase = vocabulary.fingerprint, vocabulary.lowercase
        manifest.report = text.report(binarise(manifest, vocabulary, settings.workers), len(vocabulary))
        manifest.save()
    return Manifest.load(out)


def _languages(training: Sequence[Source], options: ReadOptions) -> list[str]:
    found = list(dict.fromkeys(language for source in training for language in source.languages))
    languages = list(options.languages or found)
    if missing := [language for language in languages if language not in found]:
        raise UserError(f"The training files have no {missing[0]}. They have: {', '.join(found)}.")
    if len(languages) > MAX_LANGUAGES:
        raise UserError(f"Found {len(languages)} languages, and the limit is {MAX_LANGUAGES}. Choose with --languages.")
    return languages


def _write_text(text: SplitWriter, sources: Mapping[str, list[Source]]) -> None:
    text.notes += [note for group in sources.values() for source in group for note in source.notes]
    for split in ("valid", "test"):
        for source in sources[split]:
            text.add_evaluation(split, source)
    lacking = [split for split in ("valid", "test") if not sources[split]]
    # A review sheet's accepted drafts would flatter the model that wrote them.
    tables = [source for source in sources["train"] or sources["mono"] if not source.is_review]
    tables_with = Counter(language for source in tables for language in source.languages)
    for source in tables:
        text.hold_out(lacking, source, language=max(sorted(source.languages), key=tables_with.__getitem__))
    for source in sources["train"] + sources["mono"]:
        text.add_training(source)
    for source in sources[SYNTHETIC]:
        text.add_synthetic(source)


def _refuse_empty_languages(text: SplitWriter) -> None:
    for language in text.manifest.languages:
        if not text.kept["train", language]:
            reasons = describe_drops(text.drops("train", language)) or "nothing"
            details = "".join(f" ({note.rstrip('.')}.)" for note in (*text.shifts, *text.notes))
            raise UserError(f"No {language} training text is left. Dropped: {reasons}.{details}")


def _find_sources(paths: Mapping[str, Sequence[Path]], options: ReadOptions) -> dict[str, list[Source]]:
    """The training files name the languages, and the others follow them."""
    sources = {name: find_sources(paths[name], options, name == "mono") for name in (*SPLITS, "mono", SYNTHETIC)}
    training = name_sources(sources["train"] + sources["mono"], options.wanted)
    parallel = len(sources["train"])
    others = {split: name_sources(sources[split], codes_of(training)) for split in ("valid", "test", SYNTHETIC)}
    return {"train": training[:parallel], "mono": training[parallel:], **others}


def _lower_case_helps(manifest: Manifest) -> bool:
    """A small corpus cannot teach each word twice. But capitals cannot be restored from a script that has none."""
    tables = [corpus for corpus in manifest.holding("train") if len(corpus.languages) > 1]
    if any(corpus.rows > _SMALL_CORPUS for corpus in tables):
        return False
    return all(_has_capitals(manifest.sentences("train", language)) for language in manifest.languages)


def _has_capitals(sentences: Iterable[str]) -> bool:
    """Whether most of the letters come in two cases."""
    characters: Counter[str] = Counter()
    for sentence in sentences:
        characters.update(sentence)
    letters = {character: count for character, count in characters.items() if character.isalpha()}
    return 2 * sum(count for letter, count in letters.items() if letter.lower().islower()) > sum(letters.values())


def _refuse_unknown_letters(model: Path, manifest: Manifest) -> None:
    """A language that was added to a model must not be learnt with `<unk>` for some of its letters."""
    if not (model / SPEC_FILE).exists():
        return
    spec, vocabulary = load_spec(model)
    for language in spec.unseen:
        unknown = vocabulary.unknown_characters(manifest.sentences("train", language))
        if letters := [character for character in unknown if unicodedata.category(character)[0] in "LM"]:
            raise UserError(
                f"The {language} text has letters that {model} lacks: {' '.join(letters[:20])}. To add them, give "
                f"--adapt {model} --adapted-out NEW_MODEL in place of --vocabulary, and train from NEW_MODEL."
            )


def _given_vocabulary(settings: Settings, languages: list[str]) -> Vocabulary | None:
    path = settings.vocabulary
    if path is None:
        return None
    if path.is_file():
        return Vocabulary(in_fairseq_order(path.read_bytes()), [MASK, *map(tag, languages)], bool(settings.lowercase))
    if (path / SPEC_FILE).exists():
        _, vocabulary = load_spec(path)
    else:
        other = Manifest.load(path)
        vocabulary = Vocabulary.load(path, other.lowercase, other.fingerprint)
    if missing := [language for language in languages if language not in vocabulary.languages]:
        raise UserError(
            f"{path} has no tag for {missing[0]}. Leave it out with --languages, or add one: "
            f"serumpun import MODEL --add-language {missing[0]}={vocabulary.languages[0]} --out NEW_MODEL"
        )
    return vocabulary
