"""Finding the text that translation must not touch: numbers, addresses, paths, format fields, markup and code."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

# What an engine is shown instead. No text is read as one of these, since each looks like a tag.
NUMBER, ADDRESS, MARKUP, TERM = PLACEHOLDERS = ("<number>", "<address>", "<markup>", "<term>")


class Span(NamedTuple):
    start: int
    end: int
    placeholder: str  # MARKUP has no part in the grammar. The others stand where a noun could


# Every repeat is bounded, so that a line of unclosed brackets takes time in proportion to its length.
_CODE_AND_FIELDS = (
    r"<(?P<element>code|kbd|samp|script|style)\b[^<>]{0,500}>.{0,5000}?</(?P=element)>",
    r"(?<![\w`])(?P<ticks>`{1,3})[^`]{1,500}(?P=ticks)(?![\w`])",  # beside a letter, a backtick is an apostrophe
    r"\{\{.{0,200}?\}\}|\{%.{0,200}?%\}|<%.{0,200}?%>",  # templates
    r"[$#%]?\{ ?[\w.$\[\]-]{0,60} ?(?:[:!,|][^{}]{0,60})?\}",  # {harga:.2f} and ${nama}
    r"(?<!\w)[A-Za-z]:\\(?:[^\\/:*?\"<>|,]{1,60}\\){0,30}(?:[^\s<>\"]{0,200}\w)?",  # its folders may hold spaces
    r"(?<![\w.,])\d{1,3}(?:[\u00a0\u2009\u202f]\d{3}){1,9}(?:[.,]\d+)?(?!\w)",  # thousands, set apart by a narrow space
)
_MARKUP = (
    r"(?<=\])\((?:[^\s()]|\([^\s()]{0,200}\)){1,2000}(?: +\"[^\"]{0,200}\")?\)",  # where a Markdown link leads
    r"(?<=\])\[[\w -]{1,60}\]|^ {0,3}\[[^\[\]]{1,60}\](?=: )",  # its label
    r"\[/?(?:[biu]|url|img|code|quote|color|size)(?:=[^\[\]]{1,500})?\]",  # BBCode
)
_MAY_HOLD_SPACES = re.compile(r"[<`{\[\]\\\u00a0\u2009\u202f]")

_IN_A_CHUNK = re.compile(
    "|".join(
        (
            r"(?P<markup>&#?\w{1,32};|\\[nrt](?![\w\\]*\\)|(?<!\w)\\[A-Za-z]+(?![\w\\]*\\))",  # entities and escapes
            r"(?<![\w+.-])(?:[A-Za-z][\w+.-]{0,20}://|www\.|mailto:|tel:|urn:|doi:)[^<>\"]*[\w/=#]",
            r"(?<![\w.%+'-])(?:\w[\w.%+'-]{0,63})?@[\w-]+(?:\.[\w-]+)*|(?<![\w&])#\w+",  # e-mail, handle or hashtag
            r"(?<![\w/.])(?:~|\.{1,2})?/[\w.~%+-]*\w(?:/[\w.~%+-]*\w)*/?(?:\?[\w=&%.+-]*\w)?",  # a path from the root
            r"(?<![\w\\.-])[\w.$-]{0,100}(?:\\{1,2}[\w.$-]*\w)+",  # Windows's
            r"(?<!\d)%(?:\(\w+\)|\d+\$)?[-+#0]?\d*(?:\.\d+)?l{0,2}[sdifxXeEgGcru@](?![a-z])|%\w+%|%\d",  # printf's
            r"\$[A-Za-z_]\w*|(?<![\w:]):[a-z_]{2,}:?(?!\w)|(?<![\w-])--[a-z][\w-]*|\[[A-Z_]{2,}\]",  # variables
            r"(?<![\w.])[\w.]{0,100}\w\(\)",  # a function
        )
    )
)
_DOTTED = re.compile(r"(?<![\w./-])(?:[\w.-]{1,100}/){0,30}[\w-]{1,100}(?:\.[\w-]{1,100}){1,9}")
_MAY_BE_PROTECTED = re.compile(r"[&\\/@#%$:\[(_]|--|\.\w")
_LONGEST_ADDRESS = 2000  # as in browsers
# Common ones that Python's table of file types lacks.
_MORE_EXTENSIONS = "docx xlsx pptx odt ods odp yaml yml toml ini cfg conf log po gz rar apk webp tmx php tex".split()


def spans_in_line(line: str) -> Iterator[Span]:
    """The spans that can hold white space, and so must be found before a line is split at it."""
    if not _MAY_HOLD_SPACES.search(line):
        return
    for match in _line_pattern(has_tags="<" in line).finditer(line):
        is_number = match[0][0].isdigit()
        yield Span(*match.span(), MARKUP if match["markup"] else NUMBER if is_number else ADDRESS)


def spans_in_chunk(chunk: str) -> list[Span]:
    """The spans in text that has no white space."""
    if not _MAY_BE_PROTECTED.search(chunk):
        return []
    spans = [Span(*match.span(), MARKUP if match["markup"] else ADDRESS) for match in _IN_A_CHUNK.finditer(chunk)]
    return _merged([*spans, *_file_names_and_hosts(chunk)])


@cache
def _line_pattern(has_tags: bool) -> re.Pattern[str]:
    markup = list(_MARKUP)
    if has_tags:
        from markdown_it.common.html_re import close_tag, open_tag  # CommonMark's grammar

        markup += [open_tag, close_tag, r"</?\d{1,3}/?>", r"<!--.{0,2000}?-->", r"<[!?][A-Za-z][^<>]{0,500}>"]
    return re.compile("|".join([*_CODE_AND_FIELDS, f"(?P<markup>{'|'.join(markup)})"]), re.DOTALL)


def _file_names_and_hosts(chunk: str) -> Iterator[Span]:
    """The ending tells harga.txt and rumah.com from two sentences that lack a space between them."""
    for match in _DOTTED.finditer(chunk):
        ending = match[0].rpartition(".")[2]
        if ending.lower() in _extensions():
            yield Span(*match.span(), ADDRESS)
        elif not ending.istitle() and not match[0].replace(".", "").isdigit():
            yield from _host(chunk, *match.span())


def _host(chunk: str, start: int, end: int) -> Iterator[Span]:
    """With its port and its path, if it has them."""
    if chunk[end : end + 1] in ("/", ":", "?"):
        end = start + _LONGEST_ADDRESS
    for link in (_link_finder().match(chunk[start:end]) or [])[:1]:
        yield Span(start + link.index, start + link.last_index, ADDRESS)


@cache
def _extensions() -> frozenset[str]:
    import mimetypes

    built_in = mimetypes.MimeTypes().types_map[True]  # not the system's, so that all machines agree
    return frozenset([*(extension[1:] for extension in built_in if len(extension) > 2), "md", *_MORE_EXTENSIONS])


@cache
def _link_finder() -> Any:
    from linkify_it import LinkifyIt
    from linkify_it.tlds import TLDS

    reserved = ["example", "test", "invalid", "local", "localhost", "internal"]
    return LinkifyIt(options={"fuzzy_link": True}).tlds([*TLDS, *reserved])


def _merged(spans: list[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
