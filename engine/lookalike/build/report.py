"""What a build did."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lookalike.errors import install_hint
from lookalike.render.text import counted


class Failure(NamedTuple):
    key: str
    reason: str


@dataclass
class Report:
    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    extracted: int = 0  # images that were in the index already, and got new vectors
    failed: list[Failure] = field(default_factory=list)
    needs_extra: dict[str, int] = field(default_factory=dict)  # extra: files that wait for it
    offline: list[str] = field(default_factory=list)  # folders whose images were kept unseen
    notes: list[str] = field(default_factory=list)

    def skip(self, key: str, reason: str, extra: str | None = None) -> None:
        if extra:
            self.needs_extra[extra] = self.needs_extra.get(extra, 0) + 1
        else:
            self.failed.append(Failure(key, reason))

    def note_once(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def messages(self) -> list[str]:
        """What a person should hear about, besides the counts and the failures."""
        return self.notes + [
            f"skipped {counted(count, 'file')} that only the extra '{extra}' can read. {install_hint(extra)}"
            for extra, count in self.needs_extra.items()
        ]

    def __str__(self) -> str:
        counts = {name: getattr(self, name) for name in ("added", "updated", "moved", "removed", "unchanged")}
        counts |= {"given new vectors": self.extracted, "failed": len(self.failed)}
        return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == "added")
