"""The one object that users open."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import IOBase
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from lookalike import duplicates
from lookalike.catalog import identity
from lookalike.catalog.items import PathLike, spelling_of
from lookalike.catalog.migration import migrate
from lookalike.catalog.models import Fitted
from lookalike.errors import InvalidInputError, LookalikeError
from lookalike.images.decode import ImageSource
from lookalike.methods.method import Method
from lookalike.reading import Reading
from lookalike.search.details import Details
from lookalike.search.hits import Hits
from lookalike.search.neighbours import every_neighbour
from lookalike.search.request import SearchOptions, request_of
from lookalike.searchable import Searchable
from lookalike.sources.keys import checked_place, path_key
from lookalike_indexes import Matrix
from lookalike_indexes.database import CheckReport, Database

# Building, evaluating and finding duplicates are imported where they are used: a search starts sooner.
if TYPE_CHECKING:
    from concurrent.futures import Executor
    from threading import Event

    from lookalike.build.ingest.metadata import Metadata
    from lookalike.build.ingest.metadata_file import Imported
    from lookalike.build.ingest.streams import StreamedImage
    from lookalike.build.live.queue import WriteQueue
    from lookalike.build.report import Report
    from lookalike.build.scan.globs import Exclude
    from lookalike.build.session import BuildOptions
    from lookalike.catalog.info import Info
    from lookalike.duplicates.aside.setting_aside import AsideOptions
    from lookalike.duplicates.groups.selection import Narrowing
    from lookalike.duplicates.results import Duplicates, FolderComparison, Group, Mark, Moves, Originals
    from lookalike.duplicates.searches import Searches
    from lookalike.evaluation import Evaluation, LabelSource
    from lookalike.search.filters import Filter


class Collection(Searchable):
    """An index of images, in a folder of its own. Make one with `create` or `open`.

    Threads may share it. Each search sees one commit, also while another process builds. A method that
    writes takes the index's lock for as long as it runs. Threads wait their turn, but if another process
    holds the lock, it raises `IndexLockedError`.
    """

    def __init__(self, database: Database) -> None:
        self.path = database.folder
        self._opened: tuple[Database, Details] | None = database, Details(database)
        self._fitted: Fitted = {}

    @classmethod
    def create(
        cls,
        path: PathLike,
        methods: str | Method | Iterable[str | Method] | None = None,
        *,
        shard: str | tuple[int, int] | None = None,
        models_from: PathLike | None = None,
    ) -> Self:
        """A new, empty index, by default with `fisher`. Searches default to its first method.

        shard: `"I/N"` or `(I, N)`, to hold only that share of whatever is added. I counts from 0.
        models_from: an index whose methods and models to adopt. They are never refitted.
        """
        wanted = [methods] if isinstance(methods, str | Method) else list(methods or ())
        return cls(identity.create_index(Path(path_key(path)), wanted, shard, models_from))

    @classmethod
    def open(cls, path: PathLike, *, damaged_ok: bool = False) -> Self:
        """An existing index. With `damaged_ok`, one that has lost segments opens too, for `check`."""
        collection = cls(Database(Path(path_key(path)), migrate))
        if not damaged_ok:
            with collection.reading():
                pass
        return collection

    def close(self) -> None:
        if opened := self._opened:
            opened[1].settle()
            opened[0].release()  # hits may outlive it
        self._opened = None
        self._fitted.clear()

    def __repr__(self) -> str:
        return f"Collection.open({str(self.path)!r})"

    # Searching, besides what `Searchable` has

    def neighbours(
        self, k: int | None = None, **options: Unpack[SearchOptions]
    ) -> Iterator[tuple[str, Hits]]:
        """Each image's key with its nearest others, as a stream. Filters choose the images and their hits."""
        return every_neighbour(self.reading, request_of(options, k=k))

    def evaluate(
        self,
        methods: Sequence[str | Method] | str | Method | None = None,
        labels: LabelSource = "folder",
        **options: Any,
    ) -> list[Evaluation]:
        """Precision, recall and mAP of some methods, or of all, with each labelled image as a query.

        The options are `k`, `max_distance`, `count_query`, `depth`, `sample`, `seed` and `progress`.
        """
        from lookalike.evaluation import evaluate

        with self.reading() as reading:
            return evaluate(reading.snapshot, reading.models, methods, labels, **options)

    # Duplicates. The first call extracts a feature, under the writer's lock, unless `extract` forbids it.

    def duplicates(
        self,
        *,
        variants: bool = False,
        under: PathLike | None = None,
        where: str | Iterable[Filter] | None = None,
        keep_in: PathLike | Iterable[PathLike] | None = None,
        extract: bool = True,
        **options: Unpack[BuildOptions],
    ) -> Duplicates:
        """Groups in which all but the first file can be deleted without loss.

        variants: also list groups of images that show the same shot, of which none is spare.
        under, where: only these files take part, and those in `keep_in`: folders in which no file is spare.
        """
        narrowing: Narrowing = {"under": under, "where": where, "keep_in": keep_in}
        return self._searches(extract, options).groups(narrowing, variants=variants)

    def originals(
        self, image: ImageSource, *, extract: bool = True, **options: Unpack[BuildOptions]
    ) -> Originals:
        """The indexed images of which this one is a copy or a variant."""
        return self._searches(extract, options).originals(image)

    def compare_folder(
        self,
        folder: PathLike,
        *,
        variants: bool = False,
        extract: bool = True,
        **options: Unpack[BuildOptions],
    ) -> FolderComparison:
        """Which files of a folder the collection has at least as good, and which are new.

        variants: also look for the originals of turned, altered and photographed pictures.
        """
        return self._searches(extract, options).folder(folder, variants=variants)

    def set_aside(
        self, folder: PathLike, groups: Iterable[Group] | None = None, **options: Unpack[AsideOptions]
    ) -> Moves:
        """Move the spare files of these groups, or of all, to a folder that mirrors their paths.

        It takes `under`, `where` and `keep_in` as `duplicates` does. Nothing is deleted or overwritten.
        """
        from lookalike.duplicates.aside.setting_aside import set_aside

        return set_aside(self._searches(True, {}), folder, groups, options)

    def restore(self, folder: PathLike, **options: Unpack[BuildOptions]) -> Moves:
        """Put back the files that were set aside in a folder, and index them with their metadata."""
        from lookalike.duplicates.aside.restoring import restore

        return restore(self._database, folder, options)

    def mark_distinct(self, keys: Sequence[str]) -> str:
        """Record that these images are not duplicates of each other, and return the mark's id."""
        with self.reading() as reading:
            return duplicates.marking.mark_distinct(reading.snapshot, keys)

    def mark_file(self, key: PathLike, kind: Literal["keep", "apart"]) -> str:
        """As the one to keep of identical files, or as belonging in no group. It returns the mark's id."""
        with self.reading() as reading:
            return duplicates.marking.mark_file(reading.snapshot, key, kind)

    def marks(self) -> list[Mark]:
        with self.reading() as reading:
            return duplicates.marking.all_marks(reading.snapshot)

    def remove_mark(self, id_: str) -> None:
        duplicates.marking.remove_mark(self.path, id_)

    def unmark(self, keys: Sequence[str]) -> None:
        """Forget every mark on these images."""
        with self.reading() as reading:
            duplicates.marking.unmark(reading.snapshot, keys)

    def has_landmarks(self) -> bool:
        """Whether finding duplicates needs no writer's lock. An index of vectors raises `MethodError`."""
        from lookalike.duplicates.candidates.catalog import has_landmarks

        with self.reading() as reading:
            return has_landmarks(reading.snapshot)

    def _searches(self, extract: bool, options: BuildOptions) -> Searches:
        from lookalike.duplicates.searches import Searches

        return Searches(self.reading, lambda: self._database, extract, options)

    # Building

    def add(
        self,
        images: StreamedImage
        | Iterable[PathLike]
        | Iterable[tuple[str, StreamedImage]]
        | Mapping[str, StreamedImage],
        key: str | None = None,
        *,
        exclude: Exclude | None = None,
        containers: bool | None = None,
        image_column: str | None = None,
        key_column: str | None = None,
        keep_pictures: bool = True,
        metadata: Metadata | None = None,
        methods: Iterable[str | Method] = (),
        retry_failed: bool = False,
        **options: Unpack[BuildOptions],
    ) -> Report:
        """Add or update files, folders, URLs and containers; or images under keys of your own.

        Those are one image and `key`, a mapping, or a stream of `(key, image)` pairs of any length. An image
        is bytes, a PIL image, an array, a path or an open file.

        A folder is remembered, and the index follows it: adding it again finds new, changed, moved and
        deleted files. An image that cannot be read is listed in the report, and stops nothing.

        exclude: globs to leave out of these folders, now and later. They replace the earlier ones.
        containers: whether to open the zip, tar and Parquet files in these folders, now and later.
        image_column, key_column: where a Parquet file has its images, and keys for them.
        keep_pictures: False keeps no pixels, so images under keys get no thumbnails and no refit.
        metadata: fields for all of these images, or a function from a key to its fields.
        methods: methods to add to the index in the same pass.
        retry_failed: decode files again that failed before and have not changed.
        workers, executor: how many processes to start, or an executor to use in their place.
        """
        from lookalike.build import update
        from lookalike.build.ingest.streams import is_pair
        from lookalike.sources.containers.container import Columns

        columns = Columns(image_column, key_column)
        if key is not None or isinstance(images, Mapping):
            given: Iterable[Any] = [(key, images)] if key is not None else cast(Any, images).items()
            is_stream = True
        else:
            rest = iter(_several(images))
            first = list(islice(rest, 1))
            given, is_stream = chain(first, rest), any(map(is_pair, first))
        if is_stream and (exclude or containers or any(columns)):
            what = "an exclusion belongs to a folder" if exclude else "containers and columns belong to files"
            raise InvalidInputError(f"{what}, and these images come from memory")
        paths = [] if is_stream else list(given)  # before the lock is taken
        with update.building(self._database, options) as session:
            session.keep_pictures = keep_pictures
            if is_stream:
                update.update_images(session, given, metadata, methods)
            else:
                update.update_files(
                    session,
                    paths,
                    exclude=exclude,
                    containers=containers,
                    columns=columns,
                    metadata=metadata,
                    methods=methods,
                    retry_failed=retry_failed,
                )
        return session.report

    def rescan(
        self,
        *,
        methods: Iterable[str | Method] = (),
        retry_failed: bool = False,
        **options: Unpack[BuildOptions],
    ) -> Report:
        """`add` again every folder and file that the index knows."""
        from lookalike.build import update

        with update.building(self._database, options) as session:
            update.update_files(session, None, methods=methods, retry_failed=retry_failed)
        return session.report

    def add_vectors(
        self, keys: Iterable[str], vectors: ArrayLike, metadata: Mapping[str, Iterable[Any]] | None = None
    ) -> Report:
        """Add your own embeddings to a `vectors` index, a row for each key. A known key is updated.

        `vectors` may be a memory map larger than RAM. `metadata` has a column of values for each field.
        """
        from lookalike.build.ingest.own_vectors import add_vectors

        return add_vectors(self._database, keys, vectors, {} if metadata is None else metadata)

    def watch(
        self,
        paths: PathLike | Iterable[PathLike] | None = None,
        *,
        stop: Event | None = None,
        **options: Unpack[BuildOptions],
    ) -> Iterator[Report]:
        """Rescan local folders, by default all known ones, now and at each change, until `stop` is set."""
        from lookalike.build.watch import watch

        named = None if paths is None else _several(paths)
        return watch(self._database, named, lambda folders: self.add(folders, **options), stop)

    def write_queue(self, *, workers: int | None = None, executor: Executor | None = None) -> WriteQueue:
        """For many small writes from many threads, as in a server. It commits them in groups."""
        from lookalike.build.live.queue import WriteQueue

        database, details = self._open()
        return WriteQueue(database, details.settle, workers, executor)

    def add_method(self, method: str | Method, **options: Unpack[BuildOptions]) -> Report:
        """Add a method, and extract the features that are missing for it."""
        from lookalike.build import update

        with update.building(self._database, options) as session:
            session.add_methods([method])
            update.refresh(session)
        return session.report

    def adopt_models(self, index: PathLike) -> None:
        """Take the methods and models that another index has gained. The next build extracts for them."""
        identity.adopt_models(self._database, index)

    def require_shard(self, shard: str | tuple[int, int]) -> None:
        """Raise `InvalidInputError` unless the index was created as this shard."""
        with self.reading() as reading:
            identity.require_share(reading.snapshot, shard)

    def retrain(self, **options: Unpack[BuildOptions]) -> Report:
        """Fit the models again on the whole collection. Searches use the old ones until it has finished."""
        from lookalike.build import update

        with update.building(self._database, options) as session:
            update.refresh(session, retrain=True)
        return session.report

    # Editing

    def remove(
        self,
        keys: PathLike | Iterable[PathLike] | None = None,
        *,
        where: Any = None,
        everything: bool = False,
    ) -> int:
        """Remove images by key, whole folders, or what passes a filter, and return how many.

        No file is touched. A filter that every image passes is refused, unless `everything` is set.
        """
        from lookalike.build import edits
        from lookalike.render import thumbnails

        if (keys is None) == (where is None):
            raise InvalidInputError("name either the images or folders to remove, or a filter")
        with edits.editing(self._database) as transaction, self.reading() as reading:
            count, digests = (
                edits.remove(transaction, list(_several(keys)))
                if where is None
                else edits.remove_matching(transaction, where, reading.ids, everything=everything)
            )
        thumbnails.erase(map(bytes.fromhex, digests))
        return count

    def compact(self, *, forget_vanished: bool = False) -> None:
        """Erase the keys, metadata and vectors of removed images from every file of the index.

        forget_vanished: also erase the metadata that is kept for 90 days of files that have vanished.
        """
        from lookalike.build.history import vanished
        from lookalike.duplicates.erasing import erase_from_ledger

        with self._database.writer() as writer:
            with writer.transaction() as transaction:
                if forget_vanished:
                    vanished.forget(transaction, lambda _: True)
                else:
                    vanished.forget_expired(transaction)
            writer.compact()
            with writer.reading() as tables:
                erase_from_ledger(tables, vanished.awaited_content(tables))

    def remove_method(self, method: str | Method) -> None:
        from lookalike.build import edits

        with self.reading() as reading:
            named = reading.models.named_method(method)
        with edits.editing(self._database) as transaction:
            edits.remove_method(transaction, named)

    def relocate(self, old: PathLike, new: PathLike) -> int:
        """Point the images of a folder at its new place, and return how many. Nothing is extracted."""
        from lookalike.build import edits, relocation

        with edits.editing(self._database) as transaction:
            return relocation.relocate(
                transaction, spelling_of(transaction, old), path_key(checked_place(new))
            )

    def set_metadata(self, key: PathLike | Iterable[Any], values: Mapping[str, Any] | None = None) -> int:
        """Set fields of one image, or in one commit of many, and return how many. None clears a field.

        Many are a mapping from keys to their fields, such pairs, or a DataFrame whose index holds the keys.
        """
        from lookalike.build import edits

        with edits.editing(self._database) as transaction:
            return edits.set_metadata(transaction, key, values)

    def import_metadata(
        self,
        table: PathLike,
        *,
        key_column: str | None = None,
        types: Mapping[str, str] | None = None,
        skip_unknown: bool = False,
    ) -> Imported:
        """Set fields from a CSV file, in one commit. `types` says how to read some of its columns."""
        from lookalike.build import edits
        from lookalike.build.ingest.metadata_file import import_metadata

        with edits.editing(self._database) as transaction:
            return import_metadata(transaction, Path(table), key_column, types or {}, skip_unknown)

    def backup(self, destination: PathLike) -> int:
        """Copy one commit to a new folder, while others may write. Returns how many images it holds."""
        from lookalike_indexes.backup import back_up

        return back_up(self._open()[0], Path(path_key(destination)))

    # Looking inside

    def features(self, method: str | Method | None = None, *, feature: int = -1) -> tuple[list[str], Matrix]:
        """Keys, and a matrix of their vectors: by default those that give the method's distances."""
        with self.reading() as reading:
            snapshot, space = reading.snapshot, reading.models.method(method).features[feature].key
            if space not in snapshot.manifest.spaces:
                return [], np.zeros((0, 0), np.float32)
            ids = np.flatnonzero(snapshot.live & ~snapshot.lacking(space))
            return snapshot.keys(ids), snapshot.stored_vectors(space, ids)[0]

    def info(self) -> Info:
        from lookalike.catalog.info import describe_index

        with self.reading() as reading:
            return describe_index(reading.snapshot, reading.models, self._open()[0].disk_bytes())

    def check(self, *, repair: bool = False) -> CheckReport:
        """Verify the store and the checksums. With `repair`, rebuild damaged segments from the store."""
        return self._database.check(repair=repair)

    def reading(self) -> Reading:
        """The latest commit, for several reads that must agree. Use it in a `with` block."""
        database, details = self._open()
        return Reading(database.snapshot(), self._fitted, details)

    @property
    def _database(self) -> Database:
        """For a change, which must not show in the metadata of hits from before it."""
        database, details = self._open()
        details.settle()
        return database

    def _open(self) -> tuple[Database, Details]:
        if self._opened is None:
            raise LookalikeError(f"the collection at {self.path} is closed")
        return self._opened


def _several(given: Any) -> Iterable[Any]:
    is_one = isinstance(given, str | bytes | np.ndarray | IOBase) or not isinstance(given, Iterable)
    return [given] if is_one else cast(Iterable[Any], given)
