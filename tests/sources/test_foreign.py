import pytest

from lookalike.sources.local.foreign import foreign_places, is_foreign


@pytest.mark.parametrize(
    "path",
    [
        "/p/Photos Library.photoslibrary/originals/0/A.jpeg",
        "/p/Old.APLIBRARY/Masters/a.jpg",
        "/p/Catalog Previews.lrdata/0/a.jpg",
        "/p/Lightroom Library.lrlibrary/x/originals/a.jpg",
        "/p/Shoot/CaptureOne/Cache/Proxies/a.cop",
        "/volume1/photo/#snapshot/GMT+01-2024.01.01/a.jpg",
        "/share/@Recently-Snapshot/x/a.jpg",
        "/tank/.zfs/snapshot/daily/a.jpg",
        "/home/.snapshots/12/snapshot/a.jpg",
        "/Volumes/T/Backups.backupdb/Mac/Latest/a.jpg",
        "/Volumes/T/2024-01-02-101112.backup/Data/a.jpg",
        "/p/.stversions/a~20240101.jpg",
        "/p/.sync/Archive/a.jpg",
        "/data/ann/files_trashbin/files/a.jpg.d1",
        "/p/@Recycle/old.jpg",
        "/p/.Trash-1000/files/a.jpg",
        "/p/.trashed-1700000000-a.jpg",
        "/p/#recycle",
    ],
)
def test_libraries_snapshots_versions_and_bins_are_foreign(path):
    assert is_foreign(path)


@pytest.mark.parametrize(
    "name",
    ["Snapshots", "snapshot", "Trash", "Archive", "Library", "Versions", "recycle", "my.zfs", "Lightroom"],
)
def test_names_that_people_choose_are_not(name):
    assert not is_foreign(f"/p/{name}/a.jpg")


def test_places_are_listed_outermost_first():
    path = "/p/.zfs/snapshot/1/#recycle/a.jpg"
    assert foreign_places(path) == ["/p/.zfs", "/p/.zfs/snapshot/1/#recycle"]
