"""The README.md of a transformers export: what it translates, how well, and on what terms."""

from collections.abc import Mapping

import yaml

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.languages import iso_code, language_name
from fairseq_plugins.core.spec import ModelSpec

from ..pretrained.importing import licence_notice

_USE = """```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSeq2SeqLM.from_pretrained(folder)
ids = model.generate(**tokenizer(sentence, return_tensors="pt"))
print(tokenizer.decode(ids[0], skip_special_tokens=True))
```"""


def model_card(spec: ModelSpec, source: str, target: str, validation: Mapping[str, Mapping[str, float]]) -> str:
    """`validation` has the BLEU that `pack` measured, by direction and then by system."""
    sources = [source] if spec.layout.source_tag else trained_sources(spec, target) or [source]
    sections = [
        _header(spec, [*sources, target]),
        f"# Translation into {language_name(target)}",
        f"From {', '.join(map(language_name, sources))}, one sentence at a time. Exported from serumpun.",
        _casing(spec),
        _USE,
        "## Quality",
        _quality(spec, [Direction(name, target) for name in sources], validation),
        "## Licence",
        _licence(spec),
    ]
    return "\n\n".join(sections) + "\n"


def trained_sources(spec: ModelSpec, target: str) -> list[str]:
    return [direction.source for direction in map(Direction.named, spec.directions) if direction.target == target]


def _header(spec: ModelSpec, languages: list[str]) -> str:
    """The fields that the hub reads."""
    codes = [code for code in dict.fromkeys(map(iso_code, languages)) if code]
    fields = {"library_name": "transformers", "pipeline_tag": "translation", "language": codes}
    if spec.licence:
        fields["license"] = spec.licence
    if "/" in spec.parent:  # a name on the hub, and not a folder's
        fields["base_model"] = spec.parent
    return f"---\n{yaml.safe_dump(fields, sort_keys=False)}---"


def _casing(spec: ModelSpec) -> str:
    if spec.lowercase:
        return "The tokeniser lower-cases its input, and **the output is all lower case**."
    return "Input and output keep their capitals."


def _quality(spec: ModelSpec, directions: list[Direction], validation: Mapping[str, Mapping[str, float]]) -> str:
    caveat = (
        "This is the network alone, without serumpun's lexicons and its protection of numbers and names. "
        "Validation text is like the training text and chose the checkpoint, so expect less on other text."
    )
    rows = [
        f"| {language_name(direction.source)} | {spec.kind(direction)} | {validation[str(direction)]['network']:.2f} |"
        for direction in directions
        if str(direction) in validation
    ]
    if rows:
        table = "\n".join(["| From | Training | Validation BLEU, ignoring case |", "| --- | --- | --: |", *rows])
        return f"{table}\n\n{caveat}"
    if spec.validation_bleu is not None:
        return f"Validation BLEU in training was {spec.validation_bleu:.2f}, as a mean over directions.\n\n{caveat}"
    return "No score was measured for this model."


def _licence(spec: ModelSpec) -> str:
    if not spec.parent:
        origin = "No pretrained parent is on record."
    elif not spec.licence:
        origin = f"It descends from {spec.parent}, whose files state no licence. Look that up before sharing it."
    else:
        origin = licence_notice(spec) or f"It descends from {spec.parent}, whose licence is {spec.licence}."
    return f"{origin} The terms of the training text apply."
