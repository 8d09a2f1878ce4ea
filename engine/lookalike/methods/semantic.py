"""Words and images in one space, by default SigLIP's."""

from dataclasses import dataclass
from typing import ClassVar

from lookalike.features.neural.network import Side
from lookalike.methods.method import Query
from lookalike.methods.neural import Neural


@dataclass(frozen=True)
class Semantic(Neural):
    """The same subject, from an image or from words. A pretrained model: needs the extra `neural`."""

    name: ClassVar[str] = "semantic"
    understands_text: ClassVar[bool] = True
    sides: ClassVar[tuple[Side, ...]] = ("text", "image")

    model: str = "google/siglip-base-patch16-224"

    def describe_text(self, text: str) -> Query:
        (embedding,) = self.features
        return {embedding.key: embedding.extract_text(text)}
