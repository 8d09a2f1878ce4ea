"""Comparing buckets and other remote folders with the index, by their listings alone."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby

from lookalike.build.extract.loading import Entry
from lookalike.build.scan.exclusions import Sightings, exclusion_below
from lookalike.build.scan.findings import Findings, chunks
from lookalike.build.scan.scope import Scope
from lookalike.catalog.items import VERSION, stored_numbers
from lookalike.errors import MissingExtraError
from lookalike.images.formats import has_known_suffix
from lookalike.sources.files import files_at, is_online
from lookalike.sources.keys import as_folder, is_container, is_url, lineage, parent_of, scheme_of
from lookalike.sources.sifting import is_wanted, starts_like_an_image
from lookalike.sources.source import Listed, cause_of


class ObjectScan:
    def __init__(self, findings: Findings, scope: Scope, sightings: Sightings) -> None:
        self._found = findings
        self._scope = scope
        self._sightings = sightings

    def run(self, advance: Callable[[int], object]) -> None:
        for root in filter(is_url, self._scope.folders):
            self._compare(self._list(root), advance, insist=False)
        for _, keys in groupby(sorted(filter(is_url, self._scope.files)), scheme_of):
            self._compare(self._look_at(keys), advance, insist=self._scope.insist)

    def _list(self, root: str) -> Iterator[Listed]:
        is_excluded, apart, is_empty = exclusion_below(root, self._scope.known), set(self._scope.files), True

        @cache
        def nearest_named(folder: str) -> str:
            return as_folder(
                next(path for path in lineage(folder) if path == root or path in self._scope.known)
            )

        try:
            for entry in files_at(root).entries(root):
                name = entry.key.removeprefix(nearest_named(parent_of(entry.key)))
                if not (is_wanted(name) or self._found.tables.id_of(entry.key) is not None):
                    continue
                is_empty = False
                if is_excluded(entry.key):
                    self._sightings.notice(entry.key)
                elif entry.key not in apart:
                    yield entry
        except (OSError, MissingExtraError) as error:
            self._found.unreachable[root] = cause_of(error)
        else:
            if is_empty and root in self._scope.known:
                self._found.unreachable[root] = "it is empty"

    def _look_at(self, keys: Iterable[str]) -> Iterator[Listed]:
        online = cache(is_online)
        for chunk in chunks(keys):
            try:
                statuses = list(files_at(chunk[0]).stat_all(chunk))
            except MissingExtraError as error:
                self._found.unreachable |= dict.fromkeys(map(parent_of, chunk), str(error))
                continue
            for key, status in zip(chunk, statuses, strict=True):
                if isinstance(status, Listed):
                    yield status
                elif (id_ := self._found.tables.id_of(key)) is None:
                    self._found.report.skip(key, f"cannot be read: {cause_of(status)}")
                elif isinstance(status, FileNotFoundError) and online(parent_of(key)):
                    self._found.gone[id_] = True
                else:
                    self._found.unreachable[parent_of(key)] = cause_of(status)

    def _compare(self, entries: Iterator[Listed], advance: Callable[[int], object], *, insist: bool) -> None:
        found = self._found
        for chunk in chunks(filter(self._scope.takes, map(Entry.of, entries))):
            ids = found.ids_of(entry.key for entry in chunk)
            found.seen[ids[ids >= 0]] = True
            stored = (
                stored_numbers(found.tables, name, ids.clip(min=0)) for name in (VERSION, "size", "mtime")
            )
            unnamed = []  # nothing but their content can show that they are images
            for entry, id_, version, size, mtime in zip(chunk, ids.tolist(), *stored, strict=True):
                expected = insist or id_ >= 0
                if id_ >= 0 and version == entry.version:
                    found.report.unchanged += 1
                elif id_ >= 0 and not version and mtime and size == entry.size:  # `relocate` vouches for it
                    found.moves[id_] = entry
                elif id_ < 0 and is_container(entry.key):
                    found.containers.append(entry.key)
                elif found.is_known_to_fail(entry, expected=expected):
                    continue
                elif expected or has_known_suffix(entry.key):
                    found.queue(entry, id_)
                elif entry.size:
                    unnamed.append(entry)
            self._sniff(unnamed)
            advance(len(chunk))

    def _sniff(self, entries: list[Entry]) -> None:
        heads = files_at(entries[0].key).heads([entry.key for entry in entries]) if entries else ()
        for entry, head in zip(entries, heads, strict=True):
            if isinstance(head, bytes) and not starts_like_an_image(head):
                self._found.note(entry)
            else:  # a worker will report one that cannot be read
                self._found.queue(entry, -1)
