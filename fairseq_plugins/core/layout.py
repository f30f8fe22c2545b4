"""Where the language tags go. Training, decoding and export all read this one definition."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from .directions import Direction
from .vocabulary import BOS, EOS, PAD, Vocabulary, tag

TAG_PLACES = ("encoder", "decoder", "both")
MOST_AROUND = 4  # symbols that any layout puts around a text
TEXT_IN_A_BATCH = Fraction(5, 6)  # of --max-tokens, roughly: padding and those symbols take the rest


class Frame(NamedTuple):
    """The symbols around the text of one direction. Every target ends with EOS."""

    before_source: list[int]
    after_source: list[int]
    before_target: list[int]  # given to the decoder, never predicted or scored
    language: int  # index in Vocabulary.languages, which picks the language-specific layer

    def source(self, text: list[int]) -> list[int]:
        return self.before_source + text + self.after_source

    def labels(self, text: list[int]) -> list[int]:
        """What the decoder should predict at each position of `before_target + text`."""
        return [PAD] * (len(self.before_target) - 1) + text + [EOS]

    @property
    def around_source(self) -> int:
        return len(self.before_source) + len(self.after_source)


@dataclass
class Layout:
    """The styles, each with what the encoder and the decoder read:

    mbart50    [tags] X </s>        </s> [tag] Y      also NLLB-200 and M2M-100
    indobart   <s> X </s> [tags]    [tag] <s> Y
    xlmr       <s> X </s> [tags]    [tag] Y           or <s> Y, if the decoder has no tag
    """

    style: str = "mbart50"
    target_tag: str = "encoder"
    source_tag: bool = False
    tag_as: dict[str, str] = field(default_factory=dict)  # languages that are labelled as another

    def label(self, language: str) -> str:
        return self.tag_as.get(language, language)

    def frame(self, vocabulary: Vocabulary, source: str | None, target: str) -> Frame:
        target = self.label(target)
        target_id = vocabulary.control_id(tag(target))
        on_encoder = [] if self.target_tag == "decoder" else [target_id]
        on_decoder = [] if self.target_tag == "encoder" else [target_id]
        if self.source_tag:
            assert source is not None
            on_encoder.append(vocabulary.control_id(tag(self.label(source))))
        language = vocabulary.languages.index(target)
        if self.style == "indobart":
            return Frame([BOS], [EOS, *on_encoder], [*on_decoder, BOS], language)
        if self.style == "xlmr":
            return Frame([BOS], [EOS, *on_encoder], on_decoder or [BOS], language)
        return Frame(on_encoder, [EOS], [EOS, *on_decoder], language)

    def frames(self, vocabulary: Vocabulary, directions: list[Direction]) -> dict[Direction, Frame]:
        return {direction: self.frame(vocabulary, *direction) for direction in directions}
