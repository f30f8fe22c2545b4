"""What the recipes need to know and a shell cannot work out: python -m serumpun.describe QUESTION ARGUMENT..."""

import sys
from pathlib import Path

import langcodes

from fairseq_plugins.core.directions import parse_directions
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import iso_code, parse_languages
from fairseq_plugins.core.manifest import Manifest


def codes(labels: str) -> None:
    """The languages' ISO 639-3 codes, then OPUS's codes for them."""
    languages = parse_languages(labels)
    print(*languages)
    print(*(langcodes.standardize_tag(code).replace("fil", "tl") if iso_code(code) else code for code in languages))


def pairs(data: str, directions: str, split: str = "train") -> None:
    """How many pairs the directions have in all. Each must have some."""
    manifest = Manifest.load(Path(data))
    counts = {d: sum(1 for _ in manifest.pairs(split, d)) for d in parse_directions(directions, manifest.languages)}
    if missing := [str(direction) for direction, count in counts.items() if not count]:
        raise UserError(
            f"The {split} files have no pairs for {', '.join(missing)}. Add some, or choose other languages."
        )
    print(sum(counts.values()))


if __name__ == "__main__":
    try:
        globals()[sys.argv[1]](*sys.argv[2:])
    except UserError as error:
        sys.exit(f"error: {error}")
