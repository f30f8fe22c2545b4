"""Translation memories (TMX)."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from fairseq_plugins.core.errors import UserError

from .base import InputFile, ReadOptions, Source

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_NATIVE_CODE = ("bpt", "ept", "it", "ph", "ut")  # these hold the original's markup, not its text


def tmx_source(file: InputFile, options: ReadOptions) -> Source:
    labels = dict.fromkeys(label for unit in _units(file) for label in unit)
    found = {label: language for label in labels if (language := options.language(label)) and options.wants(language)}
    if not found:
        raise UserError(f"{file} has no text in {' or '.join(options.languages) or 'a known language'}.")
    languages = list(dict.fromkeys(found.values()))

    def rows() -> Iterator[tuple[str, ...]]:
        for unit in _units(file):
            texts = {found.get(label): text for label, text in unit.items()}
            yield tuple(texts.get(language, "") for language in languages)

    skipped = [label for label in labels if label not in found]
    return Source(str(file), languages, rows, notes=[f"{file}: skipped {', '.join(skipped)}"] if skipped else [])


def _units(file: InputFile) -> Iterator[dict[str, str]]:
    with file.open() as stream:
        try:
            body = Element("body")
            for event, element in ElementTree.iterparse(stream, ("start", "end")):
                if event == "start" and element.tag == "body":
                    body = element
                elif event == "end" and element.tag == "tu":
                    variants = element.findall("tuv")
                    yield {
                        v.get(_LANGUAGE) or v.get("lang", ""): "".join(map(_text, v.findall("seg"))) for v in variants
                    }
                    body.clear()
        except DefusedXmlException:
            raise UserError(
                f"{file} defines XML entities, which can expand without end. Export it without them."
            ) from None
        except (ParseError, ValueError, LookupError) as error:
            raise UserError(f"{file} is not well-formed XML ({error}). Export it again.") from None


def _text(element: Element) -> str:
    inner = (("" if child.tag in _NATIVE_CODE else _text(child)) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)
