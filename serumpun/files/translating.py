"""`serumpun translate`: a document or a stream of lines in, and its translation, details or review sheet out."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import write_lines
from fairseq_plugins.text.segments import split_passages
from preprocess.readers.base import InputFile, decoded_lines

from ..documents import is_document, open_document
from ..translation import Translation
from ..translator import Translator
from .coverage import Coverage
from .sharing import WindowTranslator
from .windows import windows, windows_as_they_arrive

logger = logging.getLogger(__name__)
_LONGEST_REVIEWED_LINE = 1000  # characters. A longer one gets a row for each sentence, as a document's paragraph does
_NOT_PRINTABLE = (".docx", ".xlsx")


class Outputs(NamedTuple):
    file: Path | None  # None: standard output
    review: Path | None
    as_json: bool


class FileJob:
    def __init__(self, translator: Translator, options: dict[str, Any], outputs: Outputs) -> None:
        """`options` are those of Translator.translate."""
        self.translator, self.options, self.outputs = translator, options, outputs
        self.coverage = Coverage()
        self.to_review: list[Translation] = []
        self.bar: Any = None

    def run(self, path: Path | None, encoding: str) -> None:
        """With no `path`, on standard input. Whatever can be refused is refused before the wait."""
        outputs = self.outputs
        refuse_overwriting(path, outputs.file, outputs.review)
        self.translator.translate([], **self.options)
        if outputs.review:
            from ..review.sheets import check_replaceable  # openpyxl takes a while to import

            check_replaceable(outputs.review, self.translator.languages)
        # As a document, a .txt file keeps its line ends and its encoding, which matters only in another file.
        if path and is_document(path) and (path.suffix.lower() != ".txt" or (outputs.file and not outputs.as_json)):
            self._translate_document(path, encoding)
        else:
            self._translate_lines(path, encoding)
        if outputs.review:
            from ..review.drafts import write_review

            source, target = self.options["source"], self.options["to"]
            logger.warning(write_review(outputs.review, self.to_review, self.translator, source, target))
        if self.coverage.words or self.coverage.copied:
            logger.warning(self.coverage)

    def _translate_lines(self, path: Path | None, encoding: str) -> None:
        lines = InputFile(path).lines(encoding) if path else _standard_input(encoding)
        # A file's are counted first, so that a bad one is found before any output.
        total = sum(1 for _ in InputFile(path).lines(encoding)) if path and path.is_file() else None
        cut = windows_as_they_arrive if total is None else windows
        with (
            WindowTranslator(self.translator, self.options, with_phrases=any(self.outputs)) as translate,
            self._showing_progress(total, "lines"),
        ):
            batches = translate(cut(lines, translate.window_size), self._advance)
            self._write(self._output_lines(self._noted(batch, _LONGEST_REVIEWED_LINE)) for batch in batches)

    def _output_lines(self, translations: list[Translation]) -> list[str]:
        return [_as_json(each) if self.outputs.as_json else each.text for each in translations]

    def _translate_document(self, path: Path, encoding: str) -> None:
        outputs = self.outputs
        if path.suffix.lower() in _NOT_PRINTABLE and not any(outputs):
            raise UserError(f"Say where to write the translation of {path}, as in --out translated{path.suffix}.")
        document = open_document(path, encoding)
        self.coverage.unit = "passages"
        if outputs.file and not outputs.as_json:
            document.check_output(outputs.file)
        longest_reviewed = _LONGEST_REVIEWED_LINE if path.suffix.lower() == ".txt" else 0
        with (
            WindowTranslator(self.translator, self.options, with_phrases=True) as translate,
            self._showing_progress(len(document.texts), "passages"),
        ):
            batches = translate(windows(document.texts, translate.window_size), self._advance)
            translations = [translation for batch in batches for translation in self._noted(batch, longest_reviewed)]
        if outputs.as_json:
            self._write([list(map(_as_json, translations))])
        elif outputs.file:
            document.save(outputs.file, translations)
        elif not outputs.review:
            with tempfile.TemporaryDirectory() as scratch:
                document.save(translated := Path(scratch) / path.name, translations)
                sys.stdout.buffer.write(translated.read_bytes())
        if document.skipped:
            logger.warning(f"Not translated: {'; '.join(document.skipped)}.")

    def _noted(self, translations: list[Translation], longest_reviewed: int) -> list[Translation]:
        """For the closing message and the review sheet."""
        self.coverage.add(translations)
        if self.outputs.review:
            for translation in translations:
                self.to_review += self._rows_to_review(translation, longest_reviewed)
        return translations

    def _rows_to_review(self, translation: Translation, longest: int) -> Sequence[Translation]:
        if len(translation.source) <= longest and "\t" not in translation.source:
            return [translation]
        sentences = split_passages([translation.source])
        if len(sentences) == 1:
            return [translation]
        options: dict[str, Any] = {**self.options, "source": translation.language}
        return self.translator.translate_in_detail(sentences, **options)

    def _write(self, batches: Iterable[list[str]]) -> None:
        if self.outputs.file:
            return write_lines(self.outputs.file, (line for batch in batches for line in batch))
        for batch in batches:
            if self.bar is not None:
                self.bar.clear()
            print("".join(f"{line}\n" for line in batch), end="", flush=True)

    def _advance(self, count: int) -> None:
        if self.bar is not None:
            self.bar.update(count)

    @contextmanager
    def _showing_progress(self, total: int | None, unit: str) -> Iterator[None]:
        """Only to someone who is watching, and is not typing."""
        if not sys.stderr.isatty() or (total is None and os.isatty(0)):
            yield
            return
        from tqdm import tqdm

        style = "{percentage:3.0f}%|{bar}| of {total} {unit}, {remaining} left" if total else "{n} {unit}"
        with tqdm(total=total, unit=unit, bar_format=f"translated {style}", leave=not sys.stdout.isatty()) as self.bar:
            yield
        self.bar = None


def refuse_overwriting(source: Path | None, *outputs: Path | None) -> None:
    taken = [source] if source else []
    for output in filter(None, outputs):
        if output.is_dir():
            raise UserError(f"{output} is a folder. Name a file to write.")
        for other in taken:
            if output.resolve() == other.resolve() or (output.exists() and other.exists() and output.samefile(other)):
                raise UserError(f"Writing {output} would overwrite {other}. Choose another name.")
        taken.append(output)


def _standard_input(encoding: str) -> Iterator[str]:
    """With a reader of its own: Python aborts at exit if a thread is still waiting on sys.stdin."""
    return decoded_lines(open(0, "rb", closefd=False), "standard input", encoding)


def _as_json(translation: Translation) -> str:
    return json.dumps(translation.to_dict(), ensure_ascii=False)
