"""Documents that arrive and leave over HTTP."""

import io
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from flask import Response, request, send_file

from fairseq_plugins.core.errors import UserError

from ..documents import FORMATS, is_document, open_document
from ..documents.document import Document
from ..translation import Translation
from .limits import MAX_DOCUMENT

_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"|?*]')


class File(NamedTuple):
    name: str
    stored: bytes

    @classmethod
    def uploaded(cls) -> "File":
        upload = request.files.get("file")
        if not (upload and upload.filename):
            raise UserError("The field file is missing or empty.")
        name = Path(_UNSAFE_IN_A_NAME.sub("_", re.split(r"[/\\]", upload.filename)[-1]))
        if not is_document(name):
            raise UserError(f"{name} cannot be translated. These can: {' '.join(FORMATS)}")
        return cls(name.stem[:60] + name.suffix, upload.read())

    def open(self) -> Document:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, self.name)
            path.write_bytes(self.stored)
            try:
                document = open_document(path)
            except UserError as error:
                raise UserError(str(error).replace(str(path), self.name)) from None
        if sum(map(len, document.texts)) > MAX_DOCUMENT:
            raise UserError(f"{self.name} has more than {MAX_DOCUMENT:,} characters. Split it.")
        return document

    def translated(self, document: Document, translations: Sequence[Translation], language: str) -> "File":
        name = Path(self.name)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{name.stem}.{language}{name.suffix}")
            document.save(path, translations)
            return File(path.name, path.read_bytes())

    def as_download(self) -> Response:
        """Never as a page, since an HTML document's scripts would then run as this server's own."""
        return send_file(io.BytesIO(self.stored), "application/octet-stream", True, self.name)
