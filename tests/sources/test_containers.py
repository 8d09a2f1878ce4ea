import gzip
import io
import json
import os
import random
import tarfile
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lookalike import Collection, Key, check_build
from lookalike.catalog.pictures import file_content
from lookalike.errors import InvalidInputError
from lookalike.sources.containers import container, parquet
from lookalike.sources.containers.unpacking import Unpacked
from lookalike.sources.local.files import LocalFiles
from packing import pack
from photos import jpeg, write_photo
from probes import INLINE, Learned

FILES = {f"{'ab'[number % 2]}/{number:02}.jpg": jpeg(number) for number in range(12)}
ARCHIVES = ["x.zip", "x.tar", "x.tar.gz", "x.tar.bz2", "x.tar.xz"]
every_format = pytest.mark.parametrize("name", [*ARCHIVES, "x.parquet"])


def contents(photos):
    return {key: file_content(photos[key]).read() for key in photos}


def unpack(folder, files=FILES):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@every_format
def test_members_give_what_their_files_give(photos, tmp_path, name):
    path = pack(tmp_path / name, FILES, rows_per_group=5)
    assert photos.add(path, keep_pictures=False, **INLINE).added == 12
    names = range(12) if name == "x.parquet" else FILES
    assert contents(photos) == {f"{path}!/{n}": data for n, data in zip(names, FILES.values(), strict=True)}
    assert photos.retrain(**INLINE).extracted == 12
    with Collection.create(tmp_path / "plain", [Learned()]) as plain:
        plain.add(unpack(tmp_path / "files"), **INLINE)
        expected = [hit.distance for hit in plain.search(jpeg(50), k=12)]
    assert [hit.distance for hit in photos.search(jpeg(50), k=12)] == pytest.approx(expected, abs=1e-3)
    first = photos.keys()[0]
    assert photos.search(first, region=(0, 0, 96, 72), under=path)[0].key == first
    assert photos.search(jpeg(0), exclude=[path]) == []


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_zip_methods_and_content_deciding_what_is_an_image(photos, tmp_path, method):
    others = {"notes.doc": b"words", "__MACOSX/._a.jpg": b"x", "@eaDir/small.jpg": jpeg(3)}
    path = pack(tmp_path / "x.zip", {"a.jpg": jpeg(0), "unnamed": jpeg(1), **others}, compression=method)
    assert photos.add(path, **INLINE).failed == []
    assert contents(photos) == {f"{path}!/a.jpg": jpeg(0), f"{path}!/unnamed": jpeg(1)}


@every_format
def test_an_unchanged_container_stays_shut(photos, tmp_path, monkeypatch, name):
    photos.add(pack(tmp_path / name, FILES | {"bad.jpg": jpeg(0)[:900]}), **INLINE)
    monkeypatch.setattr(LocalFiles, "open", None)
    report = photos.rescan(**INLINE)
    assert (report.unchanged, len(report.failed), report.added, report.removed) == (12, 1, 0, 0)


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_repacked_container_costs_only_what_differs(photos, tmp_path, name):
    path = pack(tmp_path / name, FILES)
    photos.add(path, metadata=lambda key: {"was": key[-6:]}, **INLINE)
    files = dict(reversed(FILES.items())) | {"a/00.jpg": jpeg(20), "new.jpg": jpeg(21)}
    files["renamed.jpg"] = files.pop("b/01.jpg")
    del files["a/02.jpg"]
    pack(tmp_path / name, files)
    report = photos.rescan(**INLINE)
    assert (report.added, report.updated, report.moved, report.removed, report.unchanged) == (1, 1, 1, 1, 9)
    assert contents(photos) == {f"{path}!/{name}": content for name, content in files.items()}
    assert photos[f"{path}!/renamed.jpg"].metadata == {"was": "01.jpg"}


def test_a_stopped_build_and_a_removed_member_are_made_up_for(photos, tmp_path):
    path = pack(tmp_path / "x.tar", FILES)
    with pytest.raises(ZeroDivisionError):
        photos.add(path, metadata=lambda key: 1 / 0, **INLINE)
    assert photos.rescan(**INLINE).added == 12
    photos.remove(f"{path}!/a/00.jpg")
    assert photos.rescan(**INLINE).added == 1
    assert (photos.remove(path), photos.rescan(**INLINE).added, photos.info().folders) == (12, 0, [])


def test_containers_in_folders_are_counted_until_they_are_asked_for(photos, tmp_path):
    write_photo((root := tmp_path / "root") / "loose.jpg", 30)
    pack(root / "x.zip", FILES)
    pack(root / "y.tar", {"y.jpg": jpeg(31)})
    assert "passed over 2 containers" in photos.add(root, **INLINE).notes[0]
    photos.add(root / "y.tar", **INLINE)
    assert "passed over 1 container " in photos.rescan(**INLINE).notes[0]
    assert photos.add(root, containers=True, exclude="b", **INLINE).added == 6
    assert (photos.rescan(**INLINE).unchanged, photos.add(root, exclude="", **INLINE).added) == (8, 6)
    (root / "x.zip").rename(root / "z.zip")
    assert photos.rescan(**INLINE).moved == 12
    root.rename(tmp_path / "away")
    assert (photos.rescan(**INLINE).offline, len(photos)) == ([str(root)], 14)
    (tmp_path / "away").rename(root)
    assert photos.add(root, containers=False, **INLINE).removed == 12
    (root / "y.tar").unlink()
    assert photos.rescan(**INLINE).removed == 1


def test_a_named_container_keeps_its_exclusions_and_can_be_offline(photos, tmp_path):
    (tmp_path / "drive").mkdir()
    path = pack(tmp_path / "drive" / "x.tar", FILES)
    assert photos.add(path, exclude="./a", **INLINE).added == 6
    assert (photos.rescan(**INLINE).unchanged, photos.info().folders[0].exclude) == (6, ["./a"])
    os.remove(path)
    assert (photos.rescan(**INLINE).offline, len(photos), photos.info().folders[0].online) == (
        [path],
        6,
        False,
    )


@every_format
def test_a_damaged_container_costs_only_its_own_images(photos, tmp_path, name):
    (root := tmp_path / "root").mkdir()
    pack(root / "sound.zip", {"a.jpg": jpeg(40)})
    path = Path(pack(root / name, FILES))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for report in photos.add(root, containers=True, **INLINE), photos.rescan(**INLINE):
        assert "damaged" in dict(report.failed)[str(path)]
    assert jpeg(40) in contents(photos).values()
    assert set(contents(photos).values()) <= {jpeg(40), *FILES.values()}


def test_a_flipped_bit_in_a_zip_costs_one_member(photos, tmp_path):
    path = Path(pack(tmp_path / "x.zip", FILES, compression=zipfile.ZIP_STORED))
    data = bytearray(path.read_bytes())
    data[data.index(jpeg(3)) + 1500] ^= 1
    path.write_bytes(data)
    report = photos.add(path, **INLINE)
    assert (report.added, report.failed) == (
        11,
        [(f"{path}!/b/03.jpg", "its data in the container is damaged")],
    )


def test_limits_of_size_ratio_and_nesting(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "HARMLESS_BYTES", 100_000)
    monkeypatch.setattr(container, "MAX_MEMBER_BYTES", 3 << 20)
    inner = Path(pack(tmp_path / "inner.zip", FILES)).read_bytes()
    files = {"a.jpg": jpeg(0), "bomb.jpg": bytes(2 << 20), "huge.jpg": bytes(4 << 20), "inner.zip": inner}
    report = photos.add(
        [pack(tmp_path / "x.zip", files), pack(tmp_path / "x.tar.xz", {"b.jpg": bytes(1 << 20)})], **INLINE
    )
    reasons = {Path(key).name: reason for key, reason in report.failed}
    assert (report.added, sorted(reasons)) == (1, ["bomb.jpg", "huge.jpg", "inner.zip", "x.tar.xz"])
    assert all("200 times" in reasons[name] for name in ("bomb.jpg", "x.tar.xz"))
    assert "too large" in reasons["huge.jpg"] and "inside a container" in reasons["inner.zip"]


def test_a_path_in_a_container_is_never_opened(photos, tmp_path):
    outside = str(write_photo(tmp_path / "private.jpg", 0))
    with tarfile.open(tmp_path / "x.tar", "w") as archive:
        for kind in tarfile.SYMTYPE, tarfile.LNKTYPE:
            link = tarfile.TarInfo("link.jpg")
            link.type, link.linkname = kind, outside
            archive.addfile(link)
    images = [{"bytes": None, "path": outside}, {"bytes": jpeg(1), "path": outside}]
    pq.write_table(pa.table({"image": images, "file": ["other", outside]}), tmp_path / "x.parquet")
    paths = [
        tmp_path / "x.tar",
        tmp_path / "x.parquet",
        pack(tmp_path / "x.zip", {"../private.jpg": jpeg(2)}),
    ]
    report = photos.add(paths, key_column="file", **INLINE)
    assert contents(photos) == {outside: jpeg(1), f"{paths[2]}!/../private.jpg": jpeg(2)}
    assert "never opened" in report.failed[0].reason
    assert photos.search(outside, k=1)[0].key == outside
    assert photos.search(outside, k=1)[0].distance == 0


def test_webdataset_sidecars_become_metadata(photos, tmp_path):
    fields = {"width": 640, "score": 0.5, "safe": True, "exif": {"a": 1}, "a=b": "c", "none": None}
    files = {"./1.txt": "\ufeffa café\r\n".encode(), "./2.jpg": jpeg(2), "./1.jpg": jpeg(1), "./1.cls": b"7"}
    files |= {"./1.json": json.dumps(fields).encode(), "./2.json": b'{"score": "high"}'}
    files |= {"./3.json": b"{", "./3.jpg": jpeg(3)}
    photos.add(pack(tmp_path / "0.tar", {"0.jpg": jpeg(0), "0.json": b'{"score": 1}'}), **INLINE)
    report = photos.add(path := pack(tmp_path / "1.tar", files), **INLINE)
    expected = {"txt": "a café", "cls": 7, "source_width": 640, "score": 0.5, "safe": True, "a_b": "c"}
    assert [photos[f"{path}!/{n}.jpg"].metadata for n in (1, 2, 3)] == [expected, {}, {}]
    assert ([key for key, _ in report.failed], "'score'" in report.notes[0]) == ([f"{path}!/3.json"], True)
    pack(tmp_path / "1.tar", files | {"./1.cls": b"8"})
    assert photos.rescan(**INLINE).unchanged == 4
    assert [hit.key for hit in photos.search(jpeg(0), where="cls=8")] == [f"{path}!/1.jpg"]


def test_a_sidecars_suffix_may_be_in_capitals(photos, tmp_path):
    files = {"A.JPG": jpeg(0), "A.JSON": b'{"n": 1}', "A.TXT": b"a mug", "A.Cls": b"7"}
    assert not photos.add(path := pack(tmp_path / "x.tar", files), **INLINE).failed
    assert photos[f"{path}!/A.JPG"].metadata == {"n": 1, "txt": "a mug", "cls": 7}


@pytest.mark.parametrize("image", [jpeg(0), jpeg(1)], ids=["same image", "another image"])
def test_fields_follow_their_container_until_the_user_sets_them(photos, tmp_path, image):
    fields = {"dropped": 1, "changed": 1, "set": 1, "passed": 1}
    path = pack(tmp_path / "x.tar", {"0.jpg": jpeg(0), "0.json": json.dumps(fields).encode()})
    photos.add(path, metadata={"passed": 9}, **INLINE)
    photos.set_metadata(key := f"{path}!/0.jpg", {"set": 9, "own": 9})
    for value in 2, 30:
        fields = {"changed": value, "set": value, "passed": value, "new": value}
        pack(tmp_path / "x.tar", {"0.jpg": image, "0.json": json.dumps(fields).encode()})
        photos.rescan(**INLINE)
        assert photos[key].metadata == {"changed": value, "new": value, "set": 9, "passed": 9, "own": 9}


def test_the_users_fields_outlast_a_renamed_container(photos, tmp_path):
    (shards := tmp_path / "shards").mkdir()
    path = pack(shards / "x.tar", {"0.jpg": jpeg(0), "0.json": b'{"set": 1, "other": 1}'})
    photos.add(shards, containers=True, **INLINE)
    photos.set_metadata(f"{path}!/0.jpg", {"set": 9})
    (shards / "x.tar").rename(shards / "y.tar")
    photos.rescan(**INLINE)
    assert photos[f"{shards / 'y.tar'}!/0.jpg"].metadata == {"set": 9, "other": 1}


def test_parquet_columns_become_keys_and_metadata(photos, tmp_path):
    columns = {"mask": [b"no"] * 4, "photo": [jpeg(n) for n in range(4)], "sku": [11, 12, 11, None]}
    columns |= {"width": [1, 2, 3, 4], "added": [datetime(2020, 1, 2)] * 4, "vector": [[0.5]] * 4}
    pq.write_table(pa.table(columns), path := tmp_path / "x.parquet")
    for report in photos.add(path, key_column="sku", **INLINE), photos.rescan(**INLINE):
        assert report.failed == [
            (f"{path}!/2", "the key '11' is repeated"),
            (f"{path}!/3", "its 'sku' is empty"),
        ]
    assert contents(photos) == {"11": jpeg(0), "12": jpeg(1)}
    assert photos["12"].metadata == {"sku": 12, "source_width": 2, "added": datetime(2020, 1, 2)}
    assert len(photos.search(Key("12"), under=path)) == 2
    for slip in {"key_column": "SKU"}, {"image_column": "width"}:
        with pytest.raises(InvalidInputError, match="has no column"):
            photos.add(path, **slip, **INLINE)
    pq.write_table(pa.table(columns).take([1]), path)
    report = photos.rescan(**INLINE)
    assert (report.unchanged, report.removed, contents(photos)) == (1, 1, {"12": jpeg(1)})


def test_a_key_that_two_tables_give_stays_with_one(photos, tmp_path):
    paths = [pack(tmp_path / f"{n}.parquet", {"same": jpeg(n)}) for n in range(2)]
    for report in photos.add(paths, key_column="name", **INLINE), photos.rescan(**INLINE):
        assert (contents(photos), len(report.failed)) == ({"same": jpeg(0)}, 1)
    os.remove(paths[0])
    assert (photos.rescan(**INLINE).failed, contents(photos)) == ([], {"same": jpeg(1)})


def test_values_at_the_ends_of_parquet_types_are_exact_or_left_out(photos, tmp_path):
    columns = {"image": [jpeg(0), jpeg(1)], "hash": [7, 2**60 + 1]}
    columns |= {"until": pa.array([86_400_000, 2**62], pa.timestamp("ms"))}
    columns |= {"day": pa.array([1, 2**31 - 1], pa.date32())}
    pq.write_table(pa.table(columns), path := tmp_path / "x.parquet")
    photos.add(path, **INLINE)
    assert [photos[key].metadata for key in photos] == [
        {"hash": "7", "until": datetime(1970, 1, 2), "day": datetime(1970, 1, 2)},
        {"hash": "1152921504606846977"},
    ]


def test_zip_names_are_those_that_unpacking_gives(photos, tmp_path):
    files = {"utf__.jpg": jpeg(0), "dos_.jpg": jpeg(1), "a.jpg": jpeg(2), "./a.jpg": jpeg(3)}
    pack(path := tmp_path / "x.zip", files)
    unflagged = path.read_bytes().replace(b"utf__", "utfé".encode()).replace(b"dos_", "dosé".encode("cp437"))
    path.write_bytes(unflagged)
    photos.add(path, **INLINE)
    expected = {"utfé.jpg": jpeg(0), "dosé.jpg": jpeg(1), "a.jpg": jpeg(3)}
    assert contents(photos) == {f"{path}!/{name}": content for name, content in expected.items()}


@pytest.mark.parametrize("name", ["x.tar.gz", "x.tar.xz", "x.parquet"])
def test_a_build_passes_over_a_stream_a_few_times(photos, tmp_path, monkeypatch, name):
    class Counting(io.FileIO):
        total = 0

        def readinto(self, buffer):
            Counting.total += (count := super().readinto(buffer))
            return count

    path = pack(
        tmp_path / name,
        {f"{n}.jpg": jpeg(n % 20, (200, 150)) + random.Random(n).randbytes(5000) for n in range(200)},
    )
    monkeypatch.setattr(parquet, "SMALL_GROUP_BYTES", 0)
    monkeypatch.setattr(LocalFiles, "open", lambda self, key: io.BufferedReader(Counting(key)))
    assert photos.add(path, **INLINE).added == 200
    assert 1 < Counting.total / os.path.getsize(path) < 4


def test_seeking_in_gzip_streams_agrees_with_the_plain_bytes():
    chance = np.random.default_rng(0)
    plain = chance.integers(0, 16, 5 << 20, np.uint8).tobytes()
    stream = Unpacked(
        io.BytesIO(gzip.compress(plain[:3_000_001], 1) + gzip.compress(plain[3_000_001:], 1))
    ).stream
    for offset in chance.integers(0, len(plain), 40).tolist():
        assert (stream.seek(offset), stream.read(70_000)) == (offset, plain[offset : offset + 70_000])


def test_relocating_between_folders_and_containers_extracts_nothing(photos, tmp_path, decoded):
    photos.add(place := unpack(tmp_path / "files"), **INLINE)
    decoded.clear()
    with pytest.raises(InvalidInputError, match="does not hold"):
        photos.relocate(place, pack(tmp_path / "wrong.zip", {"a/00.jpg": jpeg(0)}))
    for new in (
        pack(tmp_path / "x.zip", FILES),
        pack(tmp_path / "x.tar.gz", FILES),
        unpack(tmp_path / "again"),
    ):
        assert photos.relocate(place, new) == 12
        place = new
        assert sorted(contents(photos).values()) == sorted(FILES.values())
        assert (photos.rescan(**INLINE).unchanged, [known.path for known in photos.info().folders]) == (
            12,
            [str(new)],
        )
    assert decoded == []


def test_only_a_local_folder_is_compared(photos, tmp_path):
    for place in "memory://photos", pack(tmp_path / "x.zip", FILES):
        with pytest.raises(InvalidInputError, match="is not a local folder"):
            photos.compare_folder(place)


def test_a_wrong_column_is_refused_before_there_is_an_index(tmp_path):
    check_build([path := pack(tmp_path / "x.parquet", FILES)], key_column="name")
    with pytest.raises(InvalidInputError, match="has no column 'nmae'"):
        check_build([path], key_column="nmae")


def test_members_are_never_spare(tmp_path):
    large = {name: jpeg(0, (320, 240)) for name in ("a.jpg", "b.jpg")}
    root = unpack(tmp_path / "root", large)
    path = pack(root / "x.zip", large)
    with Collection.create(tmp_path / "index", ["histogram"]) as photos:
        photos.add(root, containers=True, **INLINE)
        (group,) = photos.duplicates(**INLINE).groups
        assert list(group.keys) == [str(root / "a.jpg"), str(root / "b.jpg")]
        listed = {key for group in photos.duplicates(variants=True, **INLINE).groups for key in group.keys}
        assert {f"{path}!/a.jpg", f"{path}!/b.jpg"} <= listed
        assert {match.kind for match in photos.originals(f"{path}!/a.jpg", **INLINE).matches} == {"variant"}
