"""What some shards hold between them."""

from collections import Counter
from dataclasses import replace

from lookalike.catalog.fields import field_kinds
from lookalike.catalog.info import Info, MethodInfo, describe_index
from lookalike.catalog.models import Models
from lookalike_indexes.database import Database
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.shards.snapshot import ShardedSnapshot


def describe_shards(snapshot: ShardedSnapshot) -> Info:
    infos, models = snapshot.each(_describe), Models(snapshot, {})
    labels = [models.label(method) for method in models.all_methods]
    details = [
        [each for info in infos for each in info.method_details if each.label == label] for label in labels
    ]
    folders, sizes = {}, Counter[str]()
    for folder in (folder for info in infos for folder in info.folders):
        sizes[folder.path] += folder.images
        folders[folder.path] = replace(folder, images=sizes[folder.path])
    return replace(
        infos[0],
        path=", ".join(info.path for info in infos),
        images=len(snapshot),
        methods=labels,
        method_details=[_joined(each) for each in details if each],
        folders=list(folders.values()),
        fields=field_kinds(snapshot.manifest),
        disk_bytes=sum(info.disk_bytes for info in infos),
    )


def _describe(snapshot: Snapshot) -> Info:
    return describe_index(snapshot, Models(snapshot, {}), Database(snapshot.folder).disk_bytes())


def _joined(details: list[MethodInfo]) -> MethodInfo:
    recalls = [each.estimated_recall for each in details if each.estimated_recall is not None]
    lacking = sum(each.lacking for each in details)
    return replace(details[0], lacking=lacking, estimated_recall=min(recalls, default=None))
