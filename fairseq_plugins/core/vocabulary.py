"""The subword model and the dictionary, which share their ids.

Ids 0 to 3 are fairseq's special symbols, then come the pieces, then `<mask>` and a tag per
language. Imported subword models are renumbered to this order, so no offset exists anywhere.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import sentencepiece

from ..text.words import normalise
from .errors import UserError
from .files import stored_lines, write_lines

BOS, PAD, EOS, UNK = range(4)
SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
MASK = "<mask>"
SUBWORD_FILE, DICTIONARY_FILE = "sentencepiece.model", "dict.txt"
WORD_START = "▁"
_BLOCK = 20_000  # sentences handled at once
_SPACE = re.compile(r"\s")


def tag(language: str) -> str:
    return f"__{language}__"


class Vocabulary:
    def __init__(self, subword_model: bytes, controls: Sequence[str], lowercase: bool) -> None:
        """`controls` are the symbols after the pieces. No text encodes to them."""
        self.subword_model = subword_model
        self.controls = list(controls)
        self.lowercase = lowercase
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=subword_model)
        self.piece_count: int = self.processor.get_piece_size()

    def __len__(self) -> int:
        return self.piece_count + len(self.controls)

    def __reduce__(self) -> tuple:
        return Vocabulary, (self.subword_model, self.controls, self.lowercase)

    @cached_property
    def languages(self) -> list[str]:
        return [symbol[2:-2] for symbol in self.controls if symbol.startswith("__")]

    @cached_property
    def pieces(self) -> list[str]:
        return self.processor.id_to_piece(list(range(self.piece_count)))

    @cached_property
    def symbols(self) -> list[str]:
        """A distinct name for each id. Spaces and line breaks in pieces are escaped."""
        escaped = [_SPACE.sub(lambda space: f"<U+{ord(space[0]):04X}>", piece) for piece in self.pieces]
        return escaped + self.controls

    @cached_property
    def fingerprint(self) -> str:
        described = "\n".join([*self.controls, str(self.lowercase)]).encode()
        return hashlib.sha256(self.subword_model + described).hexdigest()[:16]

    @cached_property
    def byte_ids(self) -> list[int]:
        ids = self.processor.piece_to_id([f"<0x{byte:02X}>" for byte in range(256)])
        return [index for index in ids if self.processor.is_byte(index)]

    def control_id(self, symbol: str) -> int:
        return self.piece_count + self.controls.index(symbol)

    def never_generated(self) -> list[int]:
        return [BOS, PAD, UNK, *range(self.piece_count, len(self))]

    def encode(self, lines: Sequence[str], threads: int = 1) -> list[list[int]]:
        """Ids for normalised lines, without tags or an end symbol."""
        cased = [line.lower() for line in lines] if self.lowercase else list(lines)
        if threads == 1 or not cased:  # given a list, SentencePiece starts a thread even for one word
            return list(map(self.processor.encode, cased))
        return self.processor.encode(cased, num_threads=threads)

    def used_ids(self, sentences: Iterable[str], threads: int) -> set[int]:
        stream, used = iter(sentences), set[int]()
        while block := list(islice(stream, _BLOCK)):
            used.update(*self.encode(block, threads))
        return used

    def unknown_characters(self, sentences: Iterable[str]) -> list[str]:
        """Those of normalised sentences that would become `<unk>`, as the subword model spells them."""
        if self.byte_ids:
            return []
        stream, written = iter(sentences), set[str]()
        while block := " ".join(islice(stream, _BLOCK)):
            written.update(self.processor.normalize(block.lower() if self.lowercase else block))
        return sorted(character for character in written if self.processor.piece_to_id(character) == UNK)

    def decode(self, ids: Sequence[int]) -> str:
        return normalise(self.processor.decode([index for index in ids if index < self.piece_count]))

    def save(self, folder: Path) -> None:
        (folder / SUBWORD_FILE).write_bytes(self.subword_model)
        write_lines(folder / DICTIONARY_FILE, (f"{symbol} 1" for symbol in self.symbols[len(SPECIALS) :]))

    @classmethod
    def load(cls, folder: Path, lowercase: bool, fingerprint: str) -> "Vocabulary":
        changed = UserError(
            f"{SUBWORD_FILE} or {DICTIONARY_FILE} in {folder} is not the one that the folder was made with. "
            "Restore it. To add a language, use `serumpun import --add-language`."
        )
        try:
            model = (folder / SUBWORD_FILE).read_bytes()
            listed = [*SPECIALS, *(line.rpartition(" ")[0] for line in stored_lines(folder / DICTIONARY_FILE))]
            vocabulary = cls(model, [], lowercase)
            vocabulary.controls = listed[vocabulary.piece_count :]
        except (RuntimeError, ValueError):
            raise changed from None
        if vocabulary.fingerprint != fingerprint or vocabulary.symbols != listed:
            raise changed
        return vocabulary
