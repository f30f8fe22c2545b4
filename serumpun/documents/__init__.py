"""Documents: their texts are taken out, and translations are put back with nothing else changed."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_plugins.core.errors import UserError

if TYPE_CHECKING:
    from .document import Document

# The module that reads each format.
FORMATS = {
    ".docx": "docx",
    ".xlsx": "xlsx",
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".srt": "subtitles",
    ".vtt": "subtitles",
    ".po": "po",
    ".pot": "po",
    ".txt": "plain",
}
# Formats that would be ruined if they were read as lines of text, under the one to save them as.
_OTHER_FORMATS = {
    ".docx": ".doc .docm .dotx .odt .fodt .rtf .pages .wps .pdf .epub .ppt .pptx .odp .key",
    ".xlsx": ".xls .xlsm .xlsb .ods .fods .numbers .csv",
    ".html": ".xhtml .mht .mhtml",
    ".srt": ".ass .ssa .sub .sbv .ttml",
    ".po": ".xlf .xliff .sdlxliff .mo .resx .strings .properties .arb",
    ".txt": ".xml .tmx .json .jsonl .yaml .yml .tex .rst .usfm .sfm .idml .ipynb .svg .png .jpg .jpeg .zip",
}


def is_document(path: Path) -> bool:
    """Whether a file is in one of FORMATS. One in another format is refused. The rest, such as test.ind, are lines."""
    suffix = path.suffix.lower()
    for advised, others in _OTHER_FORMATS.items():
        if suffix in others.split():
            raise UserError(
                f"{path.name}: {suffix} files cannot be translated. Save it as {advised}. "
                f"These can be translated: {' '.join(FORMATS)}"
            )
    return suffix in FORMATS


def open_document(path: Path, encoding: str = "utf-8") -> "Document":
    """A file that is in no format is read as lines of text."""
    path = Path(path)
    module = FORMATS[path.suffix.lower()] if is_document(path) else "plain"
    return import_module(f"{__name__}.{module}").read(path, encoding)
