"""What the page asks of the server. Drafts are never stored, so they always show what the model knows now."""

import threading
from collections import Counter
from itertools import islice
from typing import Any

from flask import Blueprint, Response

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import find_language

from ..translation import Translation
from ..translator import Translator
from .api import short_code
from .batching import Batcher
from .fields import field, number_field, text_field
from .files import File
from .limits import MAX_SENTENCES
from .sentences import as_translation, joined, sentences_of
from .store import Job, Row, Store

_MOST_DRAFTS = 200  # in one request: several screens
_SAMPLE = 200  # sentences that vote on a document's language
_ROW = "/<job>/<int(max=999999):number>"


class Desk:
    def __init__(self, translator: Translator, batcher: Batcher, store: Store) -> None:
        self._translator = translator
        self._batcher = batcher
        self._store = store
        self._changing_a_row = threading.Lock()

    def blueprint(self) -> Blueprint:
        routes = Blueprint("desk", __name__, url_prefix="/desk")
        routes.get("")(self.jobs)
        routes.post("")(self.add)
        routes.get("/<job>")(self.show)
        routes.delete("/<job>")(self.remove)
        routes.get("/<job>/drafts")(self.drafts)
        routes.get("/<job>/download")(self.download)
        routes.post("/<job>/glossary")(self.add_term)
        routes.post("/<job>/glossary/undo")(self.undo_term)
        routes.post(f"{_ROW}/type")(self.keep_typed)
        routes.post(f"{_ROW}/confirm")(self.confirm)
        routes.post(f"{_ROW}/undo")(self.undo)
        return routes

    # Documents

    def jobs(self) -> list[dict[str, Any]]:
        return list(map(_with_short_codes, self._store.summaries()))

    def add(self) -> dict[str, str]:
        file = File.uploaded()
        document = file.open()
        rows = [Row(not number, each.text) for text in document.texts for number, each in enumerate(sentences_of(text))]
        if not rows:
            raise UserError(f"{file.name} has no text to translate.")
        if len(rows) > MAX_SENTENCES:
            raise UserError(f"{file.name} has more than {MAX_SENTENCES:,} sentences. Split it.")
        target = find_language(text_field("target"), self._translator.languages)
        source = self._source(text_field("source", "auto"), target, rows)
        title = text_field("title", file.name)[:100]
        return {"id": self._store.add(file, title, source, target, document.skipped, rows)}

    def _source(self, label: str, target: str, rows: list[Row]) -> str:
        possible = [direction.source for direction in self._translator.directions if direction.target == target]
        if label != "auto":
            named = find_language(label, self._translator.languages)
            possible = [source for source in possible if source == named]
        if not possible:
            raise UserError(f"This model does not translate from {label} into {target}.")
        if len(possible) == 1:
            return possible[0]
        votes: Counter[str] = Counter()
        for chances in self._translator.detect([row.source for row in rows[:_SAMPLE]]):
            votes.update(dict(chances))
        return max(possible, key=votes.__getitem__)

    def show(self, job: str) -> dict[str, Any]:
        rows = [row._asdict() for row in self._store.rows(job)]
        return _with_short_codes(self._store.job(job)._asdict()) | {"rows": rows}

    def remove(self, job: str) -> dict[str, Any]:
        """What the model has learnt from it stays."""
        self._store.remove(job)
        return {}

    def drafts(self, job: str) -> list[dict[str, Any]]:
        rows = self._store.rows(job, number_field("first", MAX_SENTENCES), number_field("count", _MOST_DRAFTS))
        return list(map(_for_the_page, self._translate(self._store.job(job), [row.source for row in rows])))

    def _translate(self, job: Job, sentences: list[str]) -> list[Translation]:
        return self._batcher.translate(sentences, job.target, job.source)

    def download(self, job: str) -> Response:
        """With all that was typed, confirmed or not, and with today's drafts for the rest."""
        details, file, rows = self._store.job(job), self._store.file(job), self._store.rows(job)
        document = file.open()
        paragraphs = [list(sentences_of(text)) for text in document.texts]
        sources = [sentence.text for sentences in paragraphs for sentence in sentences]
        if sources == [row.source for row in rows]:
            typed = [row.typed for row in rows]
        else:  # an earlier release cut the document at other places
            typed = list(map({row.source: row.typed for row in rows if row.typed}.get, sources))
        translations = (
            as_translation(draft.source, text.strip(), details.source) if text and text.strip() else draft
            for draft, text in zip(self._translate(details, sources), typed, strict=True)
        )
        whole = [
            joined(text, sentences, list(islice(translations, len(sentences))))
            for text, sentences in zip(document.texts, paragraphs, strict=True)
        ]
        return file.translated(document, whole, details.target).as_download()

    # Sentences. The page repeats a request whose answer it did not get, so a repeat must change nothing.

    def keep_typed(self, job: str, number: int) -> dict[str, Any]:
        """Without a text, the draft stands again."""
        typed = None if field("text") is None else text_field("text")
        with self._changing_a_row:
            (row,) = self._store.rows(job, number, 1)
            self._store.update(job, number, row._replace(typed=typed))
        return {}

    def confirm(self, job: str, number: int) -> dict[str, Any]:
        details, text = self._store.job(job), text_field("text")
        with self._changing_a_row:
            (row,) = self._store.rows(job, number, 1)
            if text not in row.confirmed[-1:]:
                self._translator.learn([(row.source, text)], source=details.source, to=details.target)
                row = row._replace(confirmed=[*row.confirmed, text])
            self._store.update(job, number, row._replace(typed=text))
        return {}

    def undo(self, job: str, number: int) -> dict[str, Any]:
        """The model forgets the confirmed `text`, which stays on the page."""
        details, text = self._store.job(job), text_field("text")
        with self._changing_a_row:
            (row,) = self._store.rows(job, number, 1)
            if text in row.confirmed[-1:]:
                self._translator.undo((row.source, text), source=details.source, to=details.target)
                self._store.update(job, number, row._replace(confirmed=row.confirmed[:-1]))
        return {}

    def add_term(self, job: str) -> dict[str, Any]:
        details, entry = self._store.job(job), (text_field("term"), text_field("translation"))
        self._translator.add_to_glossary([entry], source=details.source, to=details.target)
        return {}

    def undo_term(self, job: str) -> dict[str, Any]:
        details, entry = self._store.job(job), (text_field("term"), text_field("translation"))
        self._translator.undo(entry, source=details.source, to=details.target)
        return {}


def _with_short_codes(job: dict[str, Any]) -> dict[str, Any]:
    return job | {side: short_code(job[side]) for side in ("source", "target")}


def _for_the_page(translation: Translation) -> dict[str, Any]:
    words = [
        {
            "start": _in_utf16(translation.text, phrase.start),
            "end": _in_utf16(translation.text, phrase.end),
            "sourceStart": _in_utf16(translation.source, phrase.source_start),
            "sourceEnd": _in_utf16(translation.source, phrase.source_end),
            "isDoubtful": bool(phrase.is_doubtful),
            "alternatives": list(phrase.alternatives),
        }
        for phrase in translation.phrases
        if phrase.is_word
    ]
    return {"text": translation.text, "origin": translation.origin, "words": words}


def _in_utf16(text: str, offset: int) -> int:
    """JavaScript counts an emoji as two."""
    return offset if text.isascii() else len(text[:offset].encode("utf-16-le")) // 2
