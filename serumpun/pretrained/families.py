"""The released models' vocabularies: which symbol each embedding row stands for, and where the tags go."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import read_json
from fairseq_plugins.core.languages import name_languages
from fairseq_plugins.core.layout import Layout
from fairseq_plugins.core.vocabulary import MASK, Vocabulary, tag
from preprocess.subwords import in_fairseq_order, with_characters, with_plain_punctuation

SUPPORTED = (
    "Supported: NLLB-200, M2M-100, IndoBART, mBART-50 (from transformers or fairseq), encoders of XLM-R's kind, "
    "and this toolkit's own models."
)
SUBWORDS = "sentencepiece.bpe.model"
NO_ROW = -1
INDOBART_LANGUAGES = ("jav", "sun", "ind")
MBART50_LANGUAGES = (
    "ar cs de en es et fi fr gu hi it ja kk ko lt lv my ne nl ro ru si tr vi zh af az bn fa he hr id ka km mk ml "
    "mn mr pl ps pt sv sw ta te th tl uk ur xh gl sl"
).split()
_NLLB_TAG = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
_NLLB_LICENCE, _M2M100_LICENCE = "cc-by-nc-4.0", "mit"
_M2M100_LABELS = {"ns": "nso"}  # Northern Sotho, which has no two-letter code


class Family(NamedTuple):
    vocabulary: Vocabulary
    rows: Sequence[int]  # for each of our symbols, its row in the released embeddings, or NO_ROW
    layout: Layout
    translates: bool = False  # between any two of its languages
    licence: str = ""  # if the family has one


def read_family(folder: Path, name: str, model_type: str, row_count: int) -> Family:
    """That of a transformers folder, from its tokeniser's files."""
    if not (folder / SUBWORDS).is_file():
        raise UserError(
            f"{name} has no {SUBWORDS}. If it was fine-tuned from a model that has one, copy that. {SUPPORTED}"
        )
    subwords = in_fairseq_order((folder / SUBWORDS).read_bytes())
    settings: dict[str, Any] = {}
    for file in ("config.json", "tokenizer_config.json", "special_tokens_map.json"):
        settings |= read_json(folder / file) if (folder / file).exists() else {}
    if model_type == "mbart":
        return _mbart(name, subwords, settings, row_count)
    if model_type != "m2m_100":
        family = _encoder(subwords)
    elif (folder / "vocab.json").exists() or "M2M100" in str(settings.get("tokenizer_class")):
        family = _m2m100(folder, subwords, settings)
    else:
        family = _nllb(folder, subwords, settings)
    if max(family.rows) >= row_count:
        raise UserError(
            f"{name} has {row_count} embedding rows, but its tokeniser needs {max(family.rows) + 1}. "
            "Give it the tokeniser's files that it was trained with."
        )
    return family


def mbart_family(name: str, subwords: bytes, labels: Sequence[str], style: str, row_count: int) -> Family:
    """The rows are the pieces, then a tag for each of `labels`, then perhaps `<mask>`."""
    tags, lowercase = _tags(labels), style == "indobart"
    vocabulary = Vocabulary(subwords, [*tags, MASK], lowercase)
    if row_count == len(vocabulary) - 1:
        vocabulary = Vocabulary(subwords, tags, lowercase)
    if row_count != len(vocabulary):
        raise UserError(
            f"{name} has {row_count} embedding rows, but its {vocabulary.piece_count} pieces, {len(tags)} tags "
            f"and mask make {len(vocabulary)}. {SUPPORTED}"
        )
    # Only the name tells this model from those that are merely pre-trained, or translate only to or from English.
    translates = "many-to-many" in name
    return Family(vocabulary, range(row_count), _both_tagged(style), translates)


def _tags(labels: Sequence[str]) -> list[str]:
    return [tag(language) for language in name_languages(labels)]


def _both_tagged(style: str) -> Layout:
    return Layout(style, target_tag="decoder", source_tag=True)


def _piece_count(subwords: bytes) -> int:
    return Vocabulary(subwords, [], lowercase=False).piece_count


def _listed_symbols(settings: dict[str, Any]) -> list[str]:
    listed = settings.get("additional_special_tokens") or settings.get("extra_special_tokens") or []
    return [symbol["content"] if isinstance(symbol, dict) else symbol for symbol in listed]


def _mbart(name: str, subwords: bytes, settings: dict[str, Any], row_count: int) -> Family:
    tokenizer, listed = settings.get("tokenizer_class") or "", _listed_symbols(settings)
    # With no tokeniser named, the number of rows after the pieces tells.
    has_indobarts_rows = row_count == _piece_count(subwords) + len(INDOBART_LANGUAGES) + 1
    has_indobarts_tags = any(symbol.startswith("[java") for symbol in listed)
    if "IndoNLG" in tokenizer or has_indobarts_tags or (has_indobarts_rows and not tokenizer):
        return mbart_family(name, subwords, INDOBART_LANGUAGES, "indobart", row_count)
    if tokenizer and not tokenizer.startswith("MBart50"):
        raise UserError(f"{name} uses {tokenizer}, whose tags are laid out otherwise. {SUPPORTED}")
    codes = [symbol[:2] for symbol in listed if re.fullmatch(r"[a-z]{2}_[A-Z]{2}", symbol)]
    if codes and codes != MBART50_LANGUAGES:
        raise UserError(f"{name} lists language tags that are not mBART-50's, or not in their order. {SUPPORTED}")
    return mbart_family(name, subwords, MBART50_LANGUAGES, "mbart50", row_count)


def _nllb(folder: Path, subwords: bytes, settings: dict[str, Any]) -> Family:
    """The pieces as in mBART, then the tags, which are not in alphabetical order, and `<mask>`."""
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    pieces, rows = _piece_count(subwords), _stated_ids(folder, settings)
    if not any(map(_NLLB_TAG.fullmatch, rows)):
        listed = [symbol for symbol in _listed_symbols(settings) if symbol != MASK] or FAIRSEQ_LANGUAGE_CODES
        rows = {symbol: row for row, symbol in enumerate([*listed, MASK], pieces)}
    labels = sorted(filter(_NLLB_TAG.fullmatch, rows), key=rows.__getitem__)
    tag_rows = [rows[label] for label in labels]
    if not labels or tag_rows[0] < pieces:
        raise UserError(f"The language tags of {folder} do not follow the {pieces} pieces of its {SUBWORDS}.")
    # Its training text had only plain quotation marks and dashes.
    vocabulary = Vocabulary(with_plain_punctuation(subwords), [*_tags(labels), MASK], lowercase=False)
    all_rows = [*range(pieces), *tag_rows, rows.get(MASK, NO_ROW)]
    return Family(vocabulary, all_rows, _both_tagged("mbart50"), True, _NLLB_LICENCE)


def _stated_ids(folder: Path, settings: dict[str, Any]) -> dict[str, int]:
    """The ids of the special symbols, where the files give them. A fine-tuned copy may have added tags."""
    if stated := settings.get("added_tokens_decoder"):
        return {symbol["content"]: int(row) for row, symbol in stated.items()}
    if (folder / "tokenizer.json").exists():
        return {symbol["content"]: symbol["id"] for symbol in read_json(folder / "tokenizer.json")["added_tokens"]}
    return {}


def _m2m100(folder: Path, subwords: bytes, settings: dict[str, Any]) -> Family:
    """vocab.json gives the rows by spelling. Some pieces have none, and some characters have a row but no piece."""
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

    rows: dict[str, int] = read_json(folder / "vocab.json")
    codes = FAIRSEQ_LANGUAGE_CODES[settings.get("language_codes", "m2m100")]
    characters = [symbol for symbol in rows if len(symbol) == 1 and symbol != "\0"]
    tags = _tags([_M2M100_LABELS.get(code, code) for code in codes])
    vocabulary = Vocabulary(with_characters(subwords, characters), [*tags, MASK], lowercase=False)
    piece_rows = [rows.get(piece, NO_ROW) for piece in vocabulary.pieces]
    tag_rows = range(len(rows), len(rows) + len(tags))
    return Family(vocabulary, [*piece_rows, *tag_rows, NO_ROW], _both_tagged("mbart50"), True, _M2M100_LICENCE)


def _encoder(subwords: bytes) -> Family:
    """XLM-R's rows are the pieces as in mBART, then `<mask>`. It has no tags, and so reads none."""
    vocabulary = Vocabulary(subwords, [MASK], lowercase=False)
    return Family(vocabulary, range(len(vocabulary)), Layout("xlmr", target_tag="decoder"))
