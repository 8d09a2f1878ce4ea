"""The searches for duplicates, each from start to end: extract what it needs, and then read one commit."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from lookalike.catalog.items import PathLike
from lookalike.catalog.models import Models
from lookalike.catalog.settings import other_feature
from lookalike.duplicates.candidates.catalog import has_landmarks, is_due, require_images
from lookalike.duplicates.folders import compare_folder, with_originals_in_perspective
from lookalike.duplicates.groups.finding import find_groups
from lookalike.duplicates.groups.selection import Narrowing, Selection, narrowing_to_reuse
from lookalike.duplicates.originals.landmarks import find_originals
from lookalike.duplicates.originals.perspective import find_in_perspective
from lookalike.duplicates.originals.subject import load_subject
from lookalike.duplicates.results import Duplicates, FolderComparison, Originals
from lookalike.errors import IndexLockedError, InvalidInputError, MethodError, StorageError
from lookalike.images.decode import ImageSource
from lookalike.sources.keys import is_container, is_url, path_key
from lookalike_indexes.database import Database
from lookalike_indexes.query.snapshot import Snapshot

if TYPE_CHECKING:
    from lookalike.build.session import BuildOptions

log = logging.getLogger(__name__)


class Commit(Protocol):
    snapshot: Snapshot
    models: Models


@dataclass
class Searches:
    reading: Callable[[], AbstractContextManager[Commit]]
    database: Callable[[], Database]  # for a change
    extract: bool  # whether features may be extracted, which takes the writer's lock
    options: BuildOptions

    def groups(self, narrowing: Narrowing, *, variants: bool = False) -> Duplicates:
        with self.reading() as commit:  # a bad filter is refused before the long work
            require_images(commit.snapshot)
            Selection(commit.snapshot, narrowing := narrowing_to_reuse(narrowing))
        with self._with_landmarks() as commit:
            selection = Selection(commit.snapshot, narrowing)
            return find_groups(commit.snapshot, selection, variants=variants, **self.options)

    def originals(self, image: ImageSource) -> Originals:
        with self.reading() as commit:
            subject = load_subject(commit.snapshot, image)
        with self._with_landmarks() as commit:
            found = find_originals(commit.snapshot, subject)
        if not subject.lacks_originals(found):
            return found
        with self._with("postings", is_needed=False) as commit:
            return find_in_perspective(commit.snapshot, commit.models, subject, found)

    def folder(self, folder: PathLike, *, variants: bool) -> FolderComparison:
        if is_url(root := path_key(folder)) or (is_container(root) and not os.path.isdir(root)):
            raise InvalidInputError(
                f"{root} is not a local folder. To compare a bucket or a container, index it first"
            )
        if not os.path.isdir(root):
            raise InvalidInputError(f"there is no folder {root}")
        with self._with_landmarks() as commit:
            found = compare_folder(commit.snapshot, root, **self.options)
        if not variants or len(found.new) == len(found.variants):
            return found
        with self._with("postings", is_needed=False) as commit:
            progress = self.options.get("progress", True)
            return with_originals_in_perspective(commit.snapshot, commit.models, found, progress)

    def _with_landmarks(self) -> AbstractContextManager[Commit]:
        with self.reading() as commit:
            is_ready, index = has_landmarks(commit.snapshot), commit.snapshot.folder
        if not (is_ready or self.extract):
            raise MethodError(f"{index} has no landmarks yet. To extract them, run: lookalike duplicates")
        # Once the index keeps them, a build that holds the lock fills in the rest.
        return self._with("landmarks", is_needed=not is_ready)

    def _with(self, feature: str, *, is_needed: bool) -> AbstractContextManager[Commit]:
        """A commit with the feature, which is extracted on first use, and later for files then offline."""
        with self.reading() as commit:
            is_wanted = self.extract and is_due(commit.snapshot, other_feature(feature))
        if is_wanted:
            from lookalike.build import update

            try:
                with update.building(self.database(), self.options) as session:
                    session.keep_feature(feature)
                    update.refresh(session)
            except (IndexLockedError, StorageError) as error:
                if is_needed:
                    raise
                log.warning(f"some images have not been prepared, so matches may be missed: {error}")
        return self.reading()
