"""Places whose files belong to another program: photo libraries, snapshots, old versions and bins.

Only names that a program chooses are listed. A folder called `Snapshots` or `Trash` may well be the user's.
"""

import os
import re

# Each is a whole name, or several in a row. `*` stands for any part of one name.
_LIBRARIES = (
    # Apple Photos, iPhoto, Aperture, Photo Booth, iMovie and Final Cut
    *("*.photoslibrary", "*.photolibrary", "*.migratedphotolibrary", "iPhoto Library", "Photo Booth Library"),
    *("*.aplibrary", "*.migratedaplibrary", "*.apvault", "*.imovielibrary", "*.fcpbundle"),
    # Lightroom's previews and cloud library
    *("*.lrdata", "*.lrlibrary", "*.lrcat-data", "Lightroom CC/Data"),
    # Capture One
    *("*.cocatalog", "CaptureOne/Cache", "CaptureOne/Settings*"),
    # Luminar, Picasa, Mylio, Eagle, Shotwell, Immich and PhotoPrism
    *("Luminar*Catalog", ".picasaoriginals", "Mylio_*/Generated Images.bundle", "*.library/images/*.info"),
    *("shotwell/thumbs", "immich*/thumbs", ".photoprism", "photoprism/storage"),
)
_SNAPSHOTS = (
    # Synology, QNAP and Samba
    *("#snapshot", "@sharesnap", "@Recently-Snapshot", "@GMT-*"),
    # ZFS, NetApp, snapper, Timeshift and CephFS
    *(".zfs", ".snapshot", "~snapshot", ".snapshots", "@snapshots", "timeshift*/snapshots*", ".snap"),
    # Time Machine and Windows' File History
    *("Backups.backupdb", ".timemachine", ".MobileBackups", "com.apple.TimeMachine.*", "*.sparsebundle"),
    *("*.backupbundle", "????-??-??-??????.backup", "????-??-??-??????.previous", "FileHistory/*/*/Data"),
)
_VERSIONS = (
    # Syncthing, Dropbox, Resilio, Google Drive, MEGA, Synology Drive, Qsync and FreeFileSync
    *(".stversions", ".dropbox.cache", ".sync/Archive", ".SyncArchive", ".tmp.drivedownload"),
    *(".tmp.driveupload", ".debris", ".SynologyWorkingDirectory", "@synologydrive", "@cloudstation"),
    *(".qsync", ".@qsync", "*.ffs_tmp", ".DocumentRevisions-V100"),
    # Nextcloud and ownCloud
    *("files_versions", "files_trashbin", "appdata_*/preview"),
)
_BINS = (
    *("$RECYCLE.BIN", "RECYCLER", ".Trash", ".Trashes", ".Trash-*", ".trashed-*", ".local/share/Trash"),
    *("#recycle", "@Recycle", ".recycle", ".Recycle.Bin", ".recycle_bin", "Network Recycle Bin*"),
    *("Network Trash Folder", ".dtrash"),  # the last is digiKam's
)

_NAMES = "|".join(
    re.escape(name).replace(r"\*", "[^/]*").replace(r"\?", r"\d")
    for name in _LIBRARIES + _SNAPSHOTS + _VERSIONS + _BINS
)
_FOREIGN = re.compile(f"(?:^|/)(?:{_NAMES})(?=/|$)", re.IGNORECASE)


def is_foreign(path: str) -> bool:
    """Whether the path is, or lies in, such a place. It does not look at the disk."""
    return _FOREIGN.search(path.replace(os.sep, "/")) is not None


def foreign_places(path: str) -> list[str]:
    """Each such place that the path is or lies in, outermost first."""
    return [path[: match.end()] for match in _FOREIGN.finditer(path.replace(os.sep, "/"))]
