"""LibreTranslate's API, which translators' tools already speak."""

import re
import secrets
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import langcodes
from flask import Blueprint, Response, url_for
from werkzeug.exceptions import NotFound

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import find_language, language_name, read_code

from ..documents import FORMATS
from ..documents.html import fragment
from ..translation import Translation
from ..translator import Translator
from .batching import Batcher
from .fields import field, number_field, text_field, texts_field
from .files import File
from .limits import MAX_ALTERNATIVES, MAX_CHARACTERS, MAX_UPLOAD

_SAMPLE = 5000  # characters that are enough to tell a language by
_KEPT_BYTES = 8 * MAX_UPLOAD  # of translated files that wait to be fetched


@cache
def short_code(language: str) -> str:
    """Clients know Javanese as jv. A language with no such code keeps its name."""
    code = read_code(language)
    if not code or str(code) != language:
        return language
    tag = langcodes.Language.get(language).to_tag()
    return tag if read_code(tag) == code else language


class Api:
    def __init__(self, translator: Translator, batcher: Batcher, needs_key: bool) -> None:
        self._translator = translator
        self._batcher = batcher
        self._needs_key = needs_key
        self._files: dict[str, File] = {}
        self._files_lock = threading.Lock()

    def blueprint(self) -> Blueprint:
        routes = Blueprint("api", __name__)
        routes.post("/translate")(self.translate)
        routes.post("/translate_file")(self.translate_file)
        routes.get("/download_file/<secret>/<name>")(self.download_file)
        routes.post("/detect")(self.detect)
        routes.post("/suggest")(self.suggest)
        routes.route("/languages", methods=["GET", "POST"])(self.languages)
        routes.get("/frontend/settings")(self.settings)
        routes.get("/health")(self.health)
        return routes

    def translate(self) -> dict[str, Any]:
        texts, source, target = texts_field("q"), text_field("source"), text_field("target")
        kind = text_field("format", "text").lower()
        if kind not in ("text", "html"):
            raise UserError(f"The format is {kind!r:.40}, and must be text or html.")
        wanted = number_field("alternatives", MAX_ALTERNATIVES, default=0)
        answers = [self._answer(text, source, target, kind == "html", wanted) for text in texts]
        if isinstance(field("q"), list):
            return {name: [answer[name] for answer in answers] for name in answers[0]}
        return answers[0]

    def _answer(self, text: str, label: str, target: str, is_html: bool, wanted: int) -> dict[str, Any]:
        document = fragment(text) if is_html else None
        # Lines are at the even places, and what lies between them at the odd ones.
        stretches = [] if document else re.split(r"(\r?\n)", text)
        lines = document.texts if document else [line for line in stretches[::2] if line.strip()]
        answer: dict[str, Any] = {}
        source: str | None = label
        if label.lower() == "auto":
            source, answer["detectedLanguage"] = self._detected(lines, target)
        translations = self._batcher.translate(lines, target, source)
        if document:
            answer["translatedText"] = document.written(translations)[0]
        else:
            answer["translatedText"] = _put_back(stretches, [translation.text for translation in translations])
        if wanted:
            others = [] if document else _alternatives(translations, wanted)
            answer["alternatives"] = [_put_back(stretches, other) for other in others]
        return answer

    def _chances(self, texts: Sequence[str]) -> list[tuple[str, float]]:
        return self._translator.detect([" ".join(texts)[:_SAMPLE]])[0]

    def _detected(self, texts: Sequence[str], target: str) -> tuple[str | None, dict[str, Any]]:
        """The source to translate from, and what to report. Text that is mostly translated is judged line by line."""
        language, chance = self._chances(texts)[0]
        is_target = language == find_language(target, self._translator.languages)
        return None if is_target else language, _detection(language, chance)

    def translate_file(self) -> dict[str, Any]:
        file, label = File.uploaded(), text_field("source")
        target = find_language(text_field("target"), self._translator.languages)
        document = file.open()
        source = self._detected(document.texts, target)[0] if label.lower() == "auto" else label
        translated = file.translated(document, self._batcher.translate(document.texts, target, source), target)
        secret = secrets.token_urlsafe()
        with self._files_lock:
            while sum(len(kept.stored) for kept in self._files.values()) > _KEPT_BYTES:
                del self._files[next(iter(self._files))]
            self._files[secret] = translated
        address = url_for(".download_file", secret=secret, name=translated.name, _external=True)
        return {"translatedFileUrl": address, "skipped": document.skipped}

    def download_file(self, secret: str, name: str) -> Response:
        if not (file := self._files.get(secret)):
            raise NotFound("This file is no longer kept. Translate it again.")
        return file.as_download()

    def detect(self) -> list[dict[str, Any]]:
        best, *others = (_detection(*found) for found in self._chances(texts_field("q")))
        return [best, *(other for other in others if other["confidence"])]

    def suggest(self) -> dict[str, Any]:
        sentence, correction, label, target = map(text_field, ("q", "s", "source", "target"))
        source = self._detected([sentence], target)[0] if label.lower() == "auto" else label
        if not source:
            raise UserError("q seems to be in the target language. Name its language as source.")
        self._translator.learn([(sentence, correction)], source=source, to=target)
        return {"success": True}

    def languages(self) -> list[dict[str, Any]]:
        targets: dict[str, list[str]] = {language: [] for language in self._translator.languages}
        for direction in self._translator.directions:
            targets[direction.source].append(short_code(direction.target))
        return [{"code": short_code(name), "name": language_name(name), "targets": targets[name]} for name in targets]

    def settings(self) -> dict[str, Any]:
        first = [{"code": short_code(name), "name": language_name(name)} for name in self._translator.languages[:2]]
        return {
            "apiKeys": self._needs_key,
            "keyRequired": self._needs_key,
            "charLimit": MAX_CHARACTERS,
            "fileLimit": MAX_UPLOAD,
            "filesTranslation": True,
            "frontendTimeout": 500,
            "language": dict(zip(("source", "target"), first, strict=False)),
            "suggestions": True,
            "supportedFilesFormat": list(FORMATS),
        }

    def health(self) -> dict[str, str]:
        return {"status": "ok"}


def _detection(language: str, chance: float) -> dict[str, Any]:
    return {"language": short_code(language), "confidence": round(100 * float(chance), 1)}


def _put_back(stretches: list[str], lines: list[str]) -> str:
    rest = iter(lines)
    return "".join(next(rest) if stretch.strip() else stretch for stretch in stretches)


def _alternatives(translations: list[Translation], wanted: int) -> list[list[str]]:
    """Each has one word changed: second choices before third ones, and the most doubtful words first."""
    changes = [
        (rank, phrase.confidence, line, phrase.start, phrase.end, other)
        for line, translation in enumerate(translations)
        for phrase in translation.phrases
        for rank, other in enumerate(phrase.alternatives)
        if other and other != phrase.text
    ]
    alternatives = []
    for _, _, line, start, end, other in sorted(changes)[:wanted]:
        lines = [translation.text for translation in translations]
        lines[line] = lines[line][:start] + other + lines[line][end:]
        alternatives.append(lines)
    return alternatives
