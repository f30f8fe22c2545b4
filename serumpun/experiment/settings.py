"""From what a recipe knows of a run to the settings that it trains with."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fairseq_plugins.core.directions import Direction, parse_directions
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import load_spec
from fairseq_plugins.lexicon.lexicons import Lexicons

from .profiles import Profile, choose_profile, corpus_size, find_profile, training_options


@dataclass
class Request:
    conf: Path
    data: Path
    directions: str = ""  # all that have pairs
    parent: Path | None = None
    lexicons: Path | None = None
    profile: str = ""  # the user's choice
    for_large_parent: str = "large"
    max_update: int | None = None
    second_stage: bool = False
    denoising: bool = False


class Settings(NamedTuple):
    """Named like the shell variables that they become."""

    settings_file: Path
    settings: list[str]
    useful_lexicons: int


def choose_settings(request: Request) -> Settings:
    manifest = Manifest.load(request.data)
    lexicons = Lexicons.load(request.lexicons) if request.lexicons else None
    useful_lexicons = len(lexicons.tables) if lexicons else 0
    parent = load_spec(request.parent)[0] if request.parent else None
    name = request.profile or choose_profile(parent, useful_lexicons > 0, request.for_large_parent)
    path = find_profile(request.conf, name)
    holds = {
        "centred": request.directions == "centred",
        "some-unrelated": bool(lexicons and lexicons.unrelated),
        "second-stage": request.second_stage,
    }
    conditions = [condition for condition, is_true in holds.items() if is_true]
    size = corpus_size(manifest, _directions(request, manifest))
    options = training_options(request.conf, Profile.load(path), conditions, size, request.max_update)
    return Settings(path, options, useful_lexicons)


def _directions(request: Request, manifest: Manifest) -> list[Direction]:
    if request.denoising:
        return [Direction(language, language) for language in manifest.languages]
    if request.directions:
        return parse_directions(request.directions, manifest.languages)
    return manifest.directions("train")
