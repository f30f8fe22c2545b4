"""Languages as people type them, and the names that they have in a corpus or a model.

A label is what was typed: `id`, `Bahasa Jawa`, `ace_Arab`, `pt-BR`. Its code is the ISO 639-3 code with whatever script
and region the label gives: `ind`, `jav`, `ace_Arab`, `por_BR`. A name is a code that keeps its script or region only
where that tells it from another language beside it, or else a label of the user's own.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from .errors import UserError

MAX_LANGUAGES = 250
_CODE = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?")
# Individual languages that corpora use for their macrolanguage, and bibliographic codes.
_SAME_LANGUAGE = {"zsm": "msa", "may": "msa", "cmn": "zho", "fil": "tgl"}
# FLORES and NLLB name the standard variety where people name the macrolanguage. Each is found by the other.
_MACROLANGUAGES = {"als": "sqi", "arb": "ara", "ayr": "aym", "azj": "aze", "gaz": "orm", "khk": "mon", "kmr": "kur"}
_MACROLANGUAGES |= {"lvs": "lav", "nob": "nor", "npi": "nep", "ory": "ori", "pbt": "pus", "pes": "fas", "plt": "mlg"}
_MACROLANGUAGES |= {"quy": "que", "swh": "swa", "uzn": "uzb", "ydd": "yid"}
_FLORES_101_LABELS = {"zho_simpl": "zho_hans", "zho_trad": "zho_hant"}
# Names in everyday use, which the tables lack or give to a language of another country. Batak is several.
_LOCAL_NAMES = {"minang": "min", "toba": "bbc", "karo": "btx", "batak": None, "makassar": "mak", "malaysian": "msa"}
_LOCAL_NAMES |= {"malaysia": "msa", "java": "jav", "indo": "ind"}
_WORD_FOR_LANGUAGE = re.compile(r"^(bahasa|basa|bhs\.?|b\.) ")
_NO_REGION = "xx"  # as in mBART's en_XX


class Code(NamedTuple):
    language: str
    script: str = ""
    region: str = ""

    def __str__(self) -> str:
        return "_".join(part for part in self if part)

    @classmethod
    def split(cls, text: str) -> "Code":
        """The inverse of str(). A label of the user's own stays whole."""
        parts = re.fullmatch(r"([a-z]{3})(?:_([A-Z][a-z]{3}))?(?:_([A-Z]{2}|\d{3}))?", text)
        return cls(*parts.groups("")) if parts else cls(text)

    def agrees_with(self, other: "Code") -> bool:
        """Whether the two could be one language: ace agrees with ace_Latn, which does not with ace_Arab."""
        languages = {_MACROLANGUAGES.get(code.language, code.language) for code in (self, other)}
        scripts, regions = {self.script, other.script} - {""}, {self.region, other.region} - {""}
        return len(languages) == 1 and len(scripts) < 2 and len(regions) < 2


@cache
def _names(locale: str, kind: str) -> Any:
    from language_data import names, util

    return names.load_trie(util.data_filename(f"trie/{locale}/name_to_{kind}.marisa"))


def _look_up(name: str, kind: str) -> str:
    """The BCP 47 tag of the language, script or territory with this very name, or an empty string."""
    for locale in ("id", "en"):  # "Bali" is Balinese in Indonesian, and a Nigerian language in English
        if name in _names(locale, kind):
            return str(_names(locale, kind)[name][0].decode())
    return ""


def _from_tag(tag: str) -> Code | None:
    import langcodes

    if not (parts := _CODE.fullmatch(tag.lower())):
        return None
    language, script, region = parts.groups("")
    if not langcodes.tag_is_valid(language) or language in ("und", "mul", "mis", "zxx"):
        return None
    if script and not langcodes.tag_is_valid(f"und-{script}"):
        return None
    if region and (region == _NO_REGION or not langcodes.tag_is_valid(f"und-{region}")):
        region = ""
    try:
        language = langcodes.Language.get(language, normalize=len(language) == 2).to_alpha3()
    except LookupError:
        return None
    return Code(_SAME_LANGUAGE.get(language, language), script.title(), region.upper())


def _from_name(label: str) -> Code | None:
    """Only whole names match: langcodes' own search reads `toba_batak` as an Argentine language."""
    name = _WORD_FOR_LANGUAGE.sub("", " ".join(re.split(r"[\s_-]+", label)))
    if name in _LOCAL_NAMES:
        return _from_tag(_LOCAL_NAMES[name] or "")
    tag = _look_up(name, "language")
    return _from_tag(tag) or _from_tag(tag.split("-")[0])


def _from_name_with_brackets(label: str) -> Code | None:
    """`Acehnese (Arabic)`, `Portuguese (Brazil)` and `Javanese (jv)`, but not `Malay (Ambon)`."""
    parts = re.fullmatch(r"([^()]+)\(([^()]+)\)", label)
    if not parts or not (code := read_code(parts[1])):
        return None
    for detail in map(str.strip, parts[2].split(",")):
        if (same := read_code(detail)) and same.language == code.language and not _look_up(detail, "script"):
            code = max(code, same)  # the one that says more
        elif script := _look_up(detail, "script"):
            code = code._replace(script=script)
        elif region := _look_up(detail, "territory"):
            code = code._replace(region=region)
        else:
            return None
    return code


@lru_cache(maxsize=10_000)  # the readers try the short cells of whole tables
def read_code(label: str) -> Code | None:
    """All that `id`, `ind_Latn`, `pt-BR`, `Indonesian` or `Bahasa Jawa` says; None for anything else."""
    label = label.strip().removesuffix(":").lower()
    return _from_tag(_FLORES_101_LABELS.get(label, label)) or _from_name(label) or _from_name_with_brackets(label)


def iso_code(label: str) -> str | None:
    """The ISO 639-3 code alone."""
    code = read_code(label)
    return code.language if code else None


def language_name(name: str) -> str:
    """In English, for people to read. It is a label for the same language."""
    import langcodes

    code = read_code(name)
    if not code or str(code) != name:
        return name
    shown = langcodes.Language.get(name).display_name()
    return shown if read_code(shown) == code else name


def parse_code(label: str) -> str:
    """A language that the user named: its whole code, or the label itself if no table knows it."""
    if code := read_code(label):
        return str(code)
    own = "_".join(label.split())
    if not re.fullmatch(r"[^\W_]\w{0,39}", own):
        raise UserError(f"{label!r} cannot name a language. Use a code such as ind, or up to 40 letters, digits and _.")
    return own


def parse_languages(labels: str) -> list[str]:
    languages = name_languages([label for label in labels.split(",") if label.strip()])
    if not languages or len(set(languages)) < len(languages):
        raise UserError(f"{labels!r} must name each language once, with commas between, as in ind,jav.")
    return languages


def name_languages(labels: Iterable[str], known: Mapping[str, str] | Sequence[str] = ()) -> list[str]:
    """A name for each label: ind_Latn, ace_Latn, ace_Arab become ind, ace_Latn, ace_Arab.

    Labels of one language get one name. `known` has the names that a corpus or a model has already, at best with the
    code of each. Labels of those languages get those names, and no other label does.
    """
    codes = [Code.split(parse_code(label)) for label in labels]
    known_codes = {name: Code.split(known[name] if isinstance(known, Mapping) else name) for name in known}
    everyone = list(dict.fromkeys([*codes, *known_codes.values()]))
    names = {code: _known_name(code, known_codes, everyone) or str(_shortened(code, everyone)) for code in codes}
    return [names[code] for code in codes]


def _known_name(code: Code, known: Mapping[str, Code], everyone: Sequence[Code]) -> str | None:
    agreeing = [name for name, theirs in known.items() if theirs.agrees_with(code)]
    agreeing = [name for name in agreeing if known[name].language == code.language] or agreeing
    if len(agreeing) == 1:
        claimants = [other for other in everyone if other.agrees_with(known[agreeing[0]])]
        # In one script, all are the known language: eng takes both eng_US and eng_GB.
        if len({other.script for other in claimants} - {""}) < 2:
            return agreeing[0]
    in_its_script = [name for name in agreeing if _script(known[name]) == _script(code)]
    if len(in_its_script) > 1:
        in_its_script = [name for name in in_its_script if known[name].region == code.region]
    return in_its_script[0] if in_its_script else None


def _shortened(code: Code, everyone: Sequence[Code]) -> Code:
    """`code` with no more than it takes to tell it from the others."""
    others = [other for other in everyone if other.language == code.language]
    if len(others) == 1:
        return Code(code.language)
    script = _script(code)
    regions = {other.region for other in others if other.region and _script(other) == script}
    has_several_scripts = len(set(map(_script, others))) > 1
    return Code(code.language, script if has_several_scripts else "", code.region if len(regions) > 1 else "")


def _script(code: Code) -> str:
    """A code that gives no script stands for the usual one."""
    import langcodes

    return code.script or langcodes.Language.get(str(code)).maximize().script or ""


def matching_languages(label: str, known: Sequence[str]) -> list[str]:
    """Those of the `known` names that `label` may mean."""
    typed = "_".join(label.lower().split())
    if exact := [name for name in known if name == label] or [name for name in known if name.lower() == typed]:
        return exact[:1]  # the usual case, without loading any table
    if not (code := read_code(label)):
        return []
    if str(code) in known:
        return [str(code)]
    agreeing = [name for name in known if Code.split(name).agrees_with(code)]
    # Of por, por_BR and por_PT, por_Latn_BR means por_BR.
    shared = {name: len(set(Code.split(name)) & set(code) - {""}) for name in agreeing}
    return [name for name in agreeing if shared[name] == max(shared.values())]


def match_language(label: str, known: Sequence[str]) -> str | None:
    found = matching_languages(label, known)
    return found[0] if len(found) == 1 else None


def find_language(label: str, known: Sequence[str]) -> str:
    found = matching_languages(label, known)
    if len(found) > 1:
        raise UserError(f"Which {label} do you mean: {' or '.join(found)}? Give it in full.")
    if not found:
        raise UserError(f"Unknown language {label!r}. Choose from: {', '.join(known)}.")
    return found[0]


def split_assignment(text: str, example: str) -> tuple[str, str]:
    left, equals, right = (part.strip() for part in text.rpartition("="))
    if not (left and equals and right):
        raise UserError(f"Cannot read {text!r}. Write it like {example}.")
    return left, right
