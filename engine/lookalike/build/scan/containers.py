"""Comparing containers with the index. One whose file is unchanged, and that is fully indexed, stays shut."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.history.notes import Note, is_installed, note_on, notes_under
from lookalike.build.scan.exclusions import Sightings, exclusion_below
from lookalike.build.scan.findings import Findings, chunks
from lookalike.build.scan.scope import Scope
from lookalike.catalog.containers import KnownContainer, known_containers, put_container
from lookalike.catalog.folders import Folder, FolderSet, followed
from lookalike.catalog.items import CONTAINER, MAX_KEY_LENGTH, VERSION, stored_numbers
from lookalike.errors import MissingExtraError
from lookalike.render.text import counted
from lookalike.sources.containers.container import Columns, ContainerError
from lookalike.sources.containers.formats import open_container
from lookalike.sources.files import files_at, is_online
from lookalike.sources.keys import container_format, inside, lineage, parent_of
from lookalike.sources.source import Listed, cause_of, version_token
from lookalike_indexes.store.transaction import Transaction

_REPEATED = "is repeated"


class ContainerScan:
    """Run it after the scans of folders, which meet the containers."""

    def __init__(self, findings: Findings, scope: Scope, sightings: Sightings) -> None:
        self._found = findings
        self._scope = scope
        self._sightings = sightings
        self._before = known_containers(findings.tables)
        self._now: dict[str, KnownContainer] = {}
        self._keys: set[int] = set()  # hashes of those that tables have given in this scan
        self._passed_over = 0

    def run(self, advance: Callable[[int], object]) -> None:
        due = {}
        for key, wanted in self._wanted().items():
            if file := self._look_at(key, wanted):
                self._now[key] = record = as_of(file, wanted, self._scope.known)
                if not self._is_complete(key, record):
                    due[key] = record
        if self._may_free_keys(due):
            due |= {key: self._now[key] for key in self._now if self._awaits_keys(key)}
        # First, so that a key that two tables give stays with the one that has it.
        self._count_as_unchanged([key for key in self._now if key not in due and self._is_reachable(key)])
        for key, record in due.items():
            self._list(key, record, advance)
        if self._passed_over:
            self._found.report.notes.append(
                f"passed over {counted(self._passed_over, 'container')} (zip, tar or Parquet). "
                "To index the images in them, use --containers"
            )

    def changes(self) -> dict[str, KnownContainer | None]:
        """Call it once all that is unreachable is known."""
        unreachable = FolderSet(self._found.unreachable)
        gone = [key for key in self._before if self._is_unmet(key) and inside(key) not in unreachable]
        return dict.fromkeys(gone) | {
            key: now for key, now in self._now.items() if now != self._before.get(key)
        }

    def commit(self, transaction: Transaction) -> None:
        for key, record in self.changes().items():
            put_container(transaction, key, record)

    def _wanted(self) -> dict[str, KnownContainer]:
        known, wanted = self._scope.known, {}
        for key in self._found.containers:
            record = self._before.get(key)
            choices = (known[folder].get("containers") for folder in lineage(key) if folder in known)
            if (columns := next(filter(None, choices), None)) and not (record and record.is_named):
                record = (record or KnownContainer())._replace(image_column=columns[0], key_column=columns[1])
            elif record and not record.is_named:
                record = None
            if record:
                wanted[key] = record
            elif key not in self._scope.containers:
                self._passed_over += 1
        for key, record in self._before.items():  # in another program's place, a walk does not meet it
            is_unmet = record.is_named and key not in wanted and key in self._scope.folders
            if is_unmet and not exclusion_below(key, known)(key) and is_online(inside(key)):
                wanted[key] = record
        return wanted | self._scope.containers

    def _look_at(self, key: str, wanted: KnownContainer) -> Listed | None:
        try:
            return files_at(key).stat(key)
        except (OSError, MissingExtraError) as error:
            if not (
                key in self._before and isinstance(error, FileNotFoundError) and is_online(parent_of(key))
            ):
                self._cannot_reach(key, wanted, error)
            return None

    def _is_unmet(self, key: str) -> bool:
        return (key in self._scope.containers or key in self._scope.folders) and key not in self._now

    def _is_reachable(self, key: str) -> bool:
        return inside(key) not in self._found.unreachable

    def _cannot_reach(self, key: str, record: KnownContainer, error: Exception) -> None:
        self._now[key] = record._replace(members=-1) if key in self._now else record
        self._found.unreachable[inside(key)] = cause_of(error)
        if isinstance(error, MissingExtraError):
            self._found.report.skip(key, str(error), error.extra)
        elif key not in self._before:
            self._found.report.skip(key, f"cannot be read: {cause_of(error)}")

    def _is_complete(self, key: str, record: KnownContainer) -> bool:
        """Counting shows a build that was stopped, a member that was removed, and one that is awaited."""
        notes = [note for note in self._notes_in(key).values() if note.version == record.version]
        if (self._found.retry_failed and (notes or record.problem)) or any(
            note.extra and is_installed(note.extra) for note in notes
        ):
            return False
        return self._rows[key, record.version] + len(notes) == record.members

    def _may_free_keys(self, due: Mapping[str, KnownContainer]) -> bool:
        """Whether a table that gave keys has changed or gone."""
        return any(
            record.key_column and (key in due or self._is_unmet(key)) for key, record in self._before.items()
        )

    def _awaits_keys(self, key: str) -> bool:
        return self._is_reachable(key) and any(map(_says_repeated, self._notes_in(key).values()))

    def _count_as_unchanged(self, keys: list[str]) -> None:
        found, wanted = self._found, set(keys)
        if keys and CONTAINER in found.tables.manifest.fields:
            codes = [code for code, key in found.tables.texts(CONTAINER) if key in wanted]
            stored, present = found.tables.whole_field(CONTAINER)
            rows = present & np.isin(stored, np.array(codes, np.uint64))
            found.seen |= rows
            found.report.unchanged += int(rows.sum())
        for key in keys:
            for name, note in self._notes_in(key).items():
                found.noted.add(hash(name))
                found.report.skip(name, note.reason or "", note.extra)
            if problem := self._now[key].problem:
                found.report.skip(key, problem)

    def _list(self, key: str, record: KnownContainer, advance: Callable[[int], object]) -> None:
        self._now[key], members = record._replace(problem=None), 0
        for chunk in chunks(self._members(key, record)):
            self._compare(chunk)
            members += len(chunk)
            advance(len(chunk))
        if self._is_reachable(key):
            self._now[key] = self._now[key]._replace(members=members)

    def _members(self, key: str, record: KnownContainer) -> Iterator[tuple[Entry, str | None]]:
        own: Folder = {"exclude": list(record.exclude), "real": inside(key)}
        is_excluded = exclusion_below(inside(key), {**self._scope.known, inside(key): own})
        is_keyed = bool(record.key_column) and container_format(key) == "parquet"
        keys = self._keys if is_keyed else set()
        try:
            for listed in open_container(key, Columns(record.image_column, record.key_column)).entries():
                entry = Entry.of(listed._replace(version=record.version))
                if is_excluded(entry.path):
                    self._sightings.notice(entry.path)
                elif not self._scope.takes(entry):
                    continue
                elif hash(entry.key) not in keys:
                    keys.add(hash(entry.key))
                    yield entry, "its key is too long" if len(entry.key) > MAX_KEY_LENGTH else listed.problem
                elif is_keyed:
                    yield entry, _repeated(entry)
        except ContainerError as error:
            self._now[key] = self._now[key]._replace(problem=str(error))
            self._found.report.skip(key, str(error))
        except (OSError, MissingExtraError) as error:
            self._cannot_reach(key, record, error)

    def _compare(self, members: list[tuple[Entry, str | None]]) -> None:
        found = self._found
        ids = found.ids_of(entry.key for entry, _ in members)
        versions = stored_numbers(found.tables, VERSION, ids.clip(min=0)).tolist()
        for (entry, problem), id_, version in zip(members, ids.tolist(), versions, strict=True):
            if problem or (id_ >= 0 and found.seen[id_]):
                found.note(entry, problem or _repeated(entry))
                continue
            if id_ >= 0:
                found.seen[id_] = True
            if id_ >= 0 and version == entry.version:
                found.report.unchanged += 1
            elif self._has_won_its_key(entry) or not found.is_known_to_fail(entry, expected=True):
                found.queue(entry, id_)

    def _has_won_its_key(self, entry: Entry) -> bool:
        return entry.key != entry.path and _says_repeated(note_on(self._found.tables, entry.path))

    def _notes_in(self, key: str) -> dict[str, Note]:
        names = notes_under(self._found.tables, [inside(key)])
        return {name: note for name in names if (note := note_on(self._found.tables, name))}

    @cached_property
    def _rows(self) -> Counter[tuple[str, int]]:
        """How many there are, by container and version."""
        tables = self._found.tables
        if CONTAINER not in tables.manifest.fields:
            return Counter()
        (codes, present), keys = tables.whole_field(CONTAINER), dict(tables.texts(CONTAINER))
        versions = stored_numbers(tables, VERSION, np.flatnonzero(present)).astype(np.uint64)
        _, first, counts = np.unique(codes[present] ^ versions, return_index=True, return_counts=True)
        kinds = zip(codes[present][first].tolist(), versions[first].tolist(), counts.tolist(), strict=True)
        return Counter({(keys[code], version): count for code, version, count in kinds})


def as_of(file: Listed, record: KnownContainer, known: Mapping[str, Folder]) -> KnownContainer:
    """The record for the file as it is now. Where a new listing could differ, the count is dropped."""
    above = [known[folder] for folder in lineage(file.key) if folder in known]
    exclusions_token = version_token(
        [*record.exclude], [globs for one in above if (globs := one["exclude"] + followed(one))]
    )
    is_same = file.version == record.file_version or (
        record.file_version is None and file.size == record.size
    )
    columns_token = version_token(record.image_column, record.key_column)
    if not is_same or columns_token != record.columns_token:
        record = record._replace(version=version_token(file.key, file.version, columns_token), members=-1)
    members = record.members if exclusions_token == record.exclusions_token else -1
    return record._replace(
        size=file.size,
        file_version=file.version,
        columns_token=columns_token,
        exclusions_token=exclusions_token,
        members=members,
    )


def _says_repeated(note: Note | None) -> bool:
    return bool(note and note.reason and note.reason.endswith(_REPEATED))


def _repeated(entry: Entry) -> str:
    return f"the key {entry.key!r:.80} {_REPEATED}"
