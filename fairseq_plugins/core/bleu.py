"""The one definition of BLEU, for validation and for final scores."""

from collections.abc import Sequence
from typing import Any

from .errors import UserError

_SACREBLEU_CODES = {"zho": "zh", "jpn": "ja", "kor": "ko"}  # the only ones that change its tokeniser


def bleu_metric(language: str | None, lowercase: bool, references: Sequence[str] | None = None) -> Any:
    from sacrebleu import BLEU

    try:
        code = _SACREBLEU_CODES.get(language or "", "")
        return BLEU(lowercase=lowercase, trg_lang=code, force=True, references=[references] if references else None)
    except RuntimeError:
        extra = _SACREBLEU_CODES[str(language)]
        raise UserError(f"BLEU for {language} needs a tokeniser. Run: pip install 'sacrebleu[{extra}]'") from None
