"""What an index holds, and whether it needs attention."""

from dataclasses import dataclass
from typing import Any

from lookalike.catalog.containers import known_containers
from lookalike.catalog.fields import field_kinds
from lookalike.catalog.folders import count_files, followed, known_folders
from lookalike.catalog.models import Models
from lookalike.catalog.settings import fit_of, is_retrain_due
from lookalike.methods.method import Method
from lookalike.methods.registry import options_of
from lookalike.sources.files import is_online
from lookalike.sources.keys import inside
from lookalike_indexes.query.snapshot import Snapshot


@dataclass(frozen=True)
class MethodInfo:
    label: str
    options: dict[str, Any]
    lacking: int  # images whose features are still to be extracted
    fitted_on: int | None  # the collection's size when the models were fitted
    retrain_due: bool
    estimated_recall: float | None  # at 10; None where search is exact


@dataclass(frozen=True)
class FolderInfo:
    path: str
    images: int
    exclude: list[str]
    online: bool


@dataclass(frozen=True)
class Info:
    path: str
    images: int
    methods: list[str]
    method_details: list[MethodInfo]
    folders: list[FolderInfo]
    fields: dict[str, str]  # that filters can name, with their kinds
    format: int
    disk_bytes: int


def describe_index(snapshot: Snapshot, models: Models, disk_bytes: int) -> Info:
    manifest = snapshot.manifest
    methods = [_describe_method(snapshot, models, method) for method in models.methods]
    known = known_folders(manifest)
    named = {key: record for key, record in known_containers(snapshot).items() if record.is_named}
    counts = snapshot.keep("folder sizes", lambda: count_files(snapshot, [*known, *map(inside, named)]))
    folders = [
        FolderInfo(path, counts[path], folder["exclude"] + followed(folder), is_online(path))
        for path, folder in known.items()
    ]
    folders += [
        FolderInfo(key, counts[inside(key)], list(record.exclude), is_online(inside(key)))
        for key, record in named.items()
    ]
    labels = [models.label(method) for method in models.all_methods]
    return Info(
        str(snapshot.folder),
        len(snapshot),
        labels,
        methods,
        folders,
        field_kinds(manifest),
        manifest.format,
        disk_bytes,
    )


def _describe_method(snapshot: Snapshot, models: Models, method: Method) -> MethodInfo:
    manifest = snapshot.manifest
    spaces = [feature.key for feature in method.features if feature.key in manifest.spaces]
    fits = [fit for space in spaces if (fit := fit_of(manifest, space))]
    recalls = [recall for space in spaces if (recall := snapshot.estimated_recall(space)) is not None]
    return MethodInfo(
        models.label(method),
        options_of(method),
        lacking=models.count_lacking(method),
        fitted_on=min((fit.images for fit in fits), default=None),
        retrain_due=is_retrain_due(snapshot, spaces),
        estimated_recall=min(recalls, default=None),
    )
