"""Building shards, and the sets of indexes that are refused."""

import json
import shutil
import tarfile
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from lookalike import Collection, LookalikeError, Shards
from lookalike.catalog.share import Share
from photos import crop, jpeg, write_photo, write_photos
from probes import INLINE, Learned
from sharding import build_shards


def keys_of(paths):
    return [set(Collection.open(path)) for path in paths]


def assert_partition(paths, keys):
    held = keys_of(paths)
    assert sorted(key for own in held for key in own) == sorted(map(str, keys))
    assert all(held)


def rescan(paths):
    return [Collection.open(path).rescan(**INLINE) for path in paths]


def fitted_on(path, numbers, methods=None):
    with Collection.create(path, methods or [Learned()]) as collection:
        collection.add({str(number): jpeg(number) for number in numbers}, **INLINE)
    return path


def test_shards_share_out_a_folder_and_follow_it(tmp_path):
    keys = write_photos(tmp_path / "photos", range(24))
    paths = build_shards(tmp_path, 3, tmp_path / "photos", "histogram")
    assert_partition(paths, keys)
    before = keys_of(paths)
    Path(keys.pop()).unlink()
    write_photo(Path(keys[0]), 99)
    Path(keys[1]).rename(moved := tmp_path / "photos/moved.jpg")
    keys[1:2] = [moved, *write_photos(tmp_path / "photos", range(24, 30))]
    assert sum(report.updated for report in rescan(paths)) == 1
    assert_partition(paths, keys)
    assert all(old & set(keys) <= new for old, new in zip(before, keys_of(paths), strict=True))


def test_shares_do_not_depend_on_the_mount_and_spread_equal_names(tmp_path):
    for number in range(20):
        write_photo(tmp_path / f"here/{number}/main.jpg", number)
    shutil.copytree(tmp_path / "here", tmp_path / "mnt/there")
    held = []
    for number, root in enumerate([tmp_path / "here", tmp_path / "mnt/there"]):
        shard = Collection.create(tmp_path / f"{number}.index", "histogram", shard=f"{number}/2")
        shard.add(root, **INLINE)
        held.append([int(Path(key).parent.name) for key in shard])
    assert sorted(held[0] + held[1]) == list(range(20))
    assert min(map(len, held)) > 4


@pytest.mark.parametrize("change", ["files are renamed", "their folder moves", "a higher folder is followed"])
def test_metadata_follows_files_to_other_shards(change, cli, tmp_path):
    def described(number):
        return {"sku": f"{number:03}", "tags": ["a"], "price": Decimal("1.10"), f"only {number}": date}

    folder, date = tmp_path / "top/photos", datetime(2020, 1, 2)
    keys = write_photos(folder / "a", range(12))
    shutil.copy2(keys[0], folder / "a/twin.jpg")
    numbers = {key: number for number, key in enumerate([*keys, str(folder / "a/twin.jpg")])}
    paths = build_shards(tmp_path, 3, folder, "histogram", metadata=lambda key: described(numbers[key]))
    inodes = {Path(key).stat().st_ino: number for key, number in numbers.items()}
    if change == "files are renamed":
        for key in keys:
            Path(key).rename(Path(key).with_stem(f"new {Path(key).stem}"))
    elif change == "their folder moves":
        (folder / "a").rename(folder / "b")
    else:
        folder = folder.parent
    reports = [Collection.open(path).add(folder, **INLINE) for path in paths]
    assert any("lookalike hand-over" in note for report in reports for note in report.notes)
    with Shards.open(paths) as shards:
        bare = [key for key in shards if not shards[key].metadata]
        assert f"of {len(bare)} images" in cli("hand-over", *paths).stdout
        assert len(shards) == 13 and len(bare) > 1
        assert all(shards[key].metadata == described(inodes[Path(key).stat().st_ino]) for key in shards)
        assert shards.hand_over() == 0


def test_metadata_waits_for_a_shard_that_has_not_rescanned_or_has_no_such_field(tmp_path):
    key = write_photo(tmp_path / "photos/b.jpg", 0)
    write_photos(tmp_path / "photos/others", range(1, 6))
    paths = build_shards(tmp_path, 2, tmp_path / "photos", "histogram")
    old, new = paths if Share(0, 2).has("b.jpg") else paths[::-1]
    Collection.open(old).set_metadata(key, {"stars": 5})
    name = next(f"{n}.jpg" for n in range(99) if Share(paths.index(new), 2).has(f"{n}.jpg"))
    moved = Path(key).rename(tmp_path / "photos" / name)
    with Shards.open(paths) as shards:
        for path, expected in (old, 0), (new, 1):
            rescan([path])
            assert shards.hand_over() == expected
        assert shards[moved].metadata == {"stars": 5}


def test_the_rule_never_changes():
    assert [next(at for at in range(7) if Share(at, 7).has(name)) for name in "abcde"] == [1, 4, 0, 4, 0]


def test_containers_buckets_and_streams_are_shared_out_by_image(tmp_path):
    fsspec = pytest.importorskip("fsspec")
    bucket = f"memory://{tmp_path.name}"
    with tarfile.open(tmp_path / "x.tar", "w") as tar:
        for number in range(10):
            tar.add(write_photo(tmp_path / "loose.jpg", number), f"{number}.jpg")
            fsspec.filesystem("memory").pipe(f"{bucket}/{number}.jpg", jpeg(number))
    paths = build_shards(tmp_path, 2, [tmp_path / "x.tar", bucket], "histogram")
    for path in paths:
        Collection.open(path).add({f"memory {number}": jpeg(number) for number in range(10)}, **INLINE)
    assert sum(report.unchanged for report in rescan(paths)) == 20
    forms = (f"{tmp_path / 'x.tar'}!/{{}}.jpg", f"{bucket}/{{}}.jpg", "memory {}")
    assert_partition(paths, [form.format(number) for form in forms for number in range(10)])


def test_a_renamed_folder_stays_excluded_in_shards_that_have_none_of_its_witnesses(tmp_path):
    keys = write_photos(tmp_path / "photos", range(40))
    for number in range(40):
        write_photo(tmp_path / f"photos/private/{number}.jpg", 100 + number)
    paths = build_shards(tmp_path, 8, tmp_path / "photos", "histogram", exclude="private")
    (tmp_path / "photos/private").rename(tmp_path / "photos/renamed")
    rescan(paths)
    assert set.union(*keys_of(paths)) == set(keys)


def test_adopted_models_give_comparable_vectors_and_are_never_refitted(tmp_path):
    donor = Collection.open(fitted_on(tmp_path / "donor", range(6), [Learned(), "histogram"]))
    heir = Collection.create(tmp_path / "heir", models_from=donor.path)
    for numbers in (range(6), range(6, 20)):
        assert not heir.add({str(number): jpeg(number) for number in numbers}, **INLINE).notes
    assert heir.methods == donor.methods
    np.testing.assert_allclose(heir.features()[1][:6], donor.features()[1], atol=1e-5)
    with pytest.raises(LookalikeError, match="models are frozen"):
        heir.retrain(**INLINE)
    with pytest.raises(LookalikeError, match="with other models"):
        Collection.open(fitted_on(tmp_path / "stranger", range(1, 7))).adopt_models(donor.path)
    with pytest.raises(LookalikeError, match="no fitted models"):
        Collection.create(tmp_path / "a", models_from=Collection.create(tmp_path / "b").path)
    assert not (tmp_path / "a").exists()


def test_a_shard_that_fits_its_own_models_keeps_them_for_the_others(tmp_path):
    keys = write_photos(tmp_path / "photos", range(8))
    first = Collection.create(tmp_path / "0", Learned(), shard="0/2")
    first.add(tmp_path / "photos", **INLINE)
    Collection.create(tmp_path / "1", shard="1/2", models_from=first.path).add(tmp_path / "photos", **INLINE)
    keys += write_photos(tmp_path / "photos", range(8, 40))
    rescan(paths := [tmp_path / "0", tmp_path / "1"])
    assert Shards.open(paths).search(keys[-1])[0].key == keys[-1]


def test_shards_gain_a_method_in_turn_while_they_are_searched(tmp_path, photo_folder):
    donor = Collection.open(fitted_on(tmp_path / "donor", range(6), ["histogram"]))
    paths = build_shards(tmp_path, 2, photo_folder, donor=donor.path)
    donor.add_method(Learned(), **INLINE)
    with Shards.open(paths) as shards:
        for path in paths:
            assert shards.methods == donor.methods[:1]
            Collection.open(path).adopt_models(donor.path)
            rescan([path])
        assert len(shards.search(crop(0), k=99, method=Learned())) == 36


def test_sets_that_would_give_wrong_or_short_results_are_refused(tmp_path, photo_folder):
    paths = build_shards(tmp_path / "three", 3, photo_folder, "histogram")
    halves = build_shards(tmp_path / "two", 2, photo_folder, Learned())
    whole = fitted_on(tmp_path / "whole", range(3), ["histogram"])
    for given, message in [
        (paths[::2], "missing: 1/3"),
        ([*paths, paths[0]], "named twice"),
        ([*paths, shutil.copytree(paths[0], tmp_path / "copy")], "both shard 0/3"),
        ([*paths, whole], "is a whole index"),
        ([paths[0], halves[1]], "is one of 2"),
        (halves, "different models for 'learned-probe'"),
        ([whole, shutil.copytree(whole, tmp_path / "again")], "both hold"),
        ([whole, fitted_on(tmp_path / "other", range(5, 8))], "lacks the method 'histogram'"),
        ([*paths[:2], tmp_path / "nothing"], "nothing"),
        ([], "one or more"),
    ]:
        with pytest.raises(LookalikeError, match=message):
            Shards.open(given)


def test_a_refit_after_opening_is_noticed(tmp_path):
    donor = fitted_on(tmp_path / "donor", range(6))
    Collection.create(tmp_path / "heir", models_from=donor).add(jpeg(50), key="50", **INLINE)
    with Shards.open([donor, tmp_path / "heir"]) as shards:
        assert len(shards.search(crop(0))) == 7
        Collection.open(donor).add({str(number): jpeg(number) for number in range(6, 12)}, **INLINE)
        with pytest.raises(LookalikeError, match="different models"):
            shards.search(crop(0))


@pytest.mark.parametrize("shard", ["2/2", "1", "0/0", "-1/2", "a/b", (0.5, 2)])
def test_a_wrong_shard_leaves_no_index(shard, tmp_path):
    with pytest.raises(LookalikeError, match="shard"):
        Collection.create(tmp_path / "index", shard=shard)
    assert not (tmp_path / "index").exists()


def test_the_command_can_be_repeated_but_not_for_another_shard(cli, tmp_path, photo_folder):
    donor = fitted_on(tmp_path / "donor", range(3), ["histogram"])
    (expected, _) = keys_of(paths := build_shards(tmp_path, 2, photo_folder, donor=donor))
    command = ["index", photo_folder, "--models-from", donor, "-i", paths[0], "--json"]
    assert json.loads(cli(*command, "--shard", "0/2").stdout)["unchanged"] == len(expected)
    assert "is shard 0/2, and cannot become shard 1/2" in cli(*command, "--shard", "1/2", expect=2).stderr
