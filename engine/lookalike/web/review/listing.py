"""The groups of a run that pass a request's filters, and their fingerprint."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import xxhash

from lookalike import Reading
from lookalike.duplicates import Group
from lookalike.errors import InvalidInputError
from lookalike.web.api.records import Filters
from lookalike.web.review.runs import Run


class Listed(NamedTuple):
    place: int  # among all the groups of its run
    group: Group


class Listing:
    """A filter picks spare files. Each is shown with the file that is kept for it, wherever that is."""

    def __init__(self, reading: Reading, run: Run, filters: Filters) -> None:
        self._reading, self._run = reading, run
        self._passing = set(reading.ids(filters.where).tolist()) if filters.where or filters.under else None
        if self._passing and filters.under:
            try:
                self._passing.intersection_update(reading.ids(under=filters.under).tolist())
            except InvalidInputError:  # it has no images, perhaps because all have been set aside
                self._passing.clear()

    def __iter__(self) -> Iterator[Listed]:
        """As they were when they were last looked at."""
        return filter(None, map(self._at, range(len(self._run.left))))

    def checked(self, places: list[int]) -> list[Listed]:
        """As they are now."""
        self._run.check(self._reading, places := [at for at in places if 0 <= at < len(self._run.left)])
        return list(filter(None, map(self._at, places)))

    def page(self, after: int, limit: int) -> list[Listed]:
        """Groups that turn out to have gone make room for later ones."""
        places, page = [each.place for each in self if each.place > after], list[Listed]()
        while places and (room := limit - len(page)):
            page += self.checked(places[:room])
            places = places[room:]
        return page

    def _at(self, place: int) -> Listed | None:
        group, ids, _ = self._run.left[place]
        if group is None:
            return None
        if self._passing is None:
            return Listed(place, group)
        passing = [member for member, id_ in zip(group.members, ids, strict=True) if id_ in self._passing]
        if group.kind == "variant":
            return Listed(place, group) if passing else None
        spare = [member for member in passing if member is not group.members[0]]
        return Listed(place, Group((group.members[0], *spare))) if spare else None


def revision_of(listed: Iterable[Listed]) -> str:
    """A request to move files quotes it, so that only what the user has been shown is moved."""
    return xxhash.xxh3_128_hexdigest(json.dumps([each.group.keys for each in listed]).encode())
