"""Language names as people type them, turned into ISO 639-3 codes."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from .errors import UserError

MAX_LANGUAGES = 250
_CODE = re.compile(r"([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?")
# Individual languages that corpora use for their macrolanguage, and bibliographic codes.
_SAME_LANGUAGE = {"zsm": "msa", "may": "msa", "cmn": "zho", "fil": "tgl"}
# Names in everyday use, which the tables lack or give to a language of another country. Batak is several.
_LOCAL_NAMES = {"minang": "min", "toba": "bbc", "karo": "btx", "batak": None, "makassar": "mak", "malaysian": "msa"}
_LOCAL_NAMES |= {"malaysia": "msa", "java": "jav", "indo": "ind"}
_WORD_FOR_LANGUAGE = re.compile(r"^(bahasa|basa|bhs\.?|b\.) ")


@cache
def _names(locale: str) -> Any:
    from language_data import names, util

    return names.load_trie(util.data_filename(f"trie/{locale}/name_to_language.marisa"))


def _alpha3(code: str) -> str | None:
    import langcodes

    if not langcodes.tag_is_valid(code) or code in ("und", "mul", "mis", "zxx"):
        return None
    try:
        found = langcodes.Language.get(code, normalize=len(code) == 2).to_alpha3()
    except LookupError:
        return None
    return _SAME_LANGUAGE.get(found, found)


@cache
def iso_code(label: str) -> str | None:
    """The code for `id`, `ind_Latn`, `Indonesian` or `Bahasa Jawa`; None for anything else.

    Only whole names match: langcodes' own search reads `toba_batak` as an Argentine language.
    """
    label = label.strip().removesuffix(":").lower()
    if (match := _CODE.fullmatch(label)) and (code := _alpha3(match[1])):
        return code
    if (match := re.fullmatch(r"([^()]+)\(([^()]+)\)", label)) and iso_code(match[1]) == iso_code(match[2]):
        return iso_code(match[1])  # "Javanese (jv)", but not "Malay (Ambon)"
    name = _WORD_FOR_LANGUAGE.sub("", " ".join(re.split(r"[\s_-]+", label)))
    if name in _LOCAL_NAMES:
        return _LOCAL_NAMES[name]
    for locale in ("id", "en"):  # "Bali" is Balinese in Indonesian, and a Nigerian language in English
        if name in _names(locale):
            return _alpha3(_names(locale)[name][0].decode().split("-")[0])
    return None


def language_name(code: str) -> str:
    import langcodes

    return langcodes.Language.get(code).display_name() if iso_code(code) == code else code


def parse_language(label: str) -> str:
    """A language that the user named: its code, or the label itself if no table knows it."""
    if code := iso_code(label):
        return code
    own = "_".join(label.split())
    if not re.fullmatch(r"[^\W_]\w{0,39}", own):
        raise UserError(f"{label!r} cannot name a language. Use a code such as ind, or up to 40 letters, digits and _.")
    return own


def parse_languages(labels: str) -> list[str]:
    languages = [parse_language(label) for label in labels.split(",") if label.strip()]
    if not languages or len(set(languages)) < len(languages):
        raise UserError(f"{labels!r} must name each language once, with commas between, as in ind,jav.")
    return languages


def match_language(label: str, known: Sequence[str]) -> str | None:
    if label in known:  # the usual case, without loading any table
        return label
    own = {language.lower(): language for language in known}
    found = own.get("_".join(label.lower().split())) or iso_code(label)
    return found if found in known else None


def find_language(label: str, known: Sequence[str]) -> str:
    if found := match_language(label, known):
        return found
    raise UserError(f"Unknown language {label!r}. Choose from: {', '.join(known)}.")


def split_assignment(text: str, example: str) -> tuple[str, str]:
    left, equals, right = (part.strip() for part in text.rpartition("="))
    if not (left and equals and right):
        raise UserError(f"Cannot read {text!r}. Write it like {example}.")
    return left, right
