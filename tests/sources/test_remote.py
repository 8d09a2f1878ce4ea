import json
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pytest
from distributed import Client

from films import shots, write_pages, write_video
from lookalike import Collection
from lookalike.catalog.pictures import file_content
from lookalike.errors import InvalidInputError, LookalikeError, OfflineError
from lookalike.sources.keys import path_key
from lookalike.sources.remote import s3 as listing
from lookalike.sources.remote.requests import ATTEMPTS, Server
from object_store import SECRET, Gate
from packing import pack
from photos import jpeg, write_photo, write_photos
from probes import INLINE


def upload(s3, prefix, count=8):
    return [s3.put(f"{prefix}/{'ab'[n % 2]}/{n} é+%20.jpg", jpeg(n)) for n in range(count)]


def test_a_bucket_is_listed_in_pages_and_each_object_is_fetched_once(photos, s3, prefix, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 3)
    keys = upload(s3, prefix)
    s3.put(f"{prefix}-neighbour/x.jpg", jpeg(9))
    assert (photos.add(f"{prefix}/", **INLINE).added, sorted(photos)) == (8, sorted(keys))
    assert list(Counter(s3.gate.reads).values()) == [1] * 8
    assert sum("continuation-token" in path for _, path in s3.gate.requests) == 2
    assert {hit.key for hit in photos.search(keys[0], under=f"{prefix}/b")} == set(keys[1::2])
    assert photos.search(keys[3], region=(0, 0, 96, 72), exclude=[f"{prefix}/a/"])[0].key == keys[3]
    assert not any(SECRET.encode() in file.read_bytes() for file in photos.path.rglob("*") if file.is_file())


def test_a_rescan_reads_only_what_differs(photos, s3, prefix):
    keys = upload(s3, prefix)
    s3.put(f"{prefix}/readme", b"words")
    s3.put(f"{prefix}/unnamed", jpeg(20))
    s3.put(f"{prefix}/bad.jpg", b"words")
    photos.add(prefix, metadata={"n": 1}, **INLINE)
    s3.gate.requests.clear()
    report = photos.rescan(**INLINE)
    assert (report.unchanged, len(report.failed), s3.gate.reads) == (9, 1, [])
    s3.put(keys[0], jpeg(30))
    s3.put(moved := f"{prefix}/moved.jpg", jpeg(1))
    s3.delete(keys[1])
    s3.delete(keys[2])
    report = photos.rescan(**INLINE)
    assert (report.added, report.updated, report.moved, report.removed) == (0, 1, 1, 1)
    assert photos[moved].metadata == {"n": 1}
    assert photos.add(prefix, exclude="b", **INLINE).removed == 3


def unsigned(request):
    return request[0], request[1].partition("?X-Amz")[0]


def test_passing_errors_are_retried(photos, s3, prefix):
    upload(s3, prefix)
    s3.gate.refuses = lambda *request: Counter(map(unsigned, s3.gate.requests))[unsigned(request)] < 3
    report = photos.add(prefix, **INLINE)
    assert (report.added, report.failed, len(s3.gate.reads)) == (8, [], 3 * 8)


@pytest.mark.parametrize("refused", ["", "continuation-token"])
def test_a_bucket_that_cannot_be_listed_to_its_end_is_offline(photos, s3, prefix, monkeypatch, refused):
    monkeypatch.setattr(listing, "PAGE", 3)
    keys = upload(s3, prefix)
    photos.add(prefix, **INLINE)
    s3.gate.refuses = lambda method, path: refused in path
    assert (photos.rescan(**INLINE).offline, photos.add(prefix, **INLINE).offline) == ([prefix], [prefix])
    assert (len(photos), photos.search(keys[0])[0].key) == (8, keys[0])


def test_a_server_that_is_down_is_waited_for_once():
    server, calls = Server(), []

    def refused():
        calls.append(1)
        raise ConnectionResetError("http://me:hunter2@host")

    for _ in range(3):
        with pytest.raises(ConnectionError, match=r"the server cannot be reached$"):
            server.request(refused)
    assert len(calls) == ATTEMPTS + 2


def test_a_store_that_refuses_signed_addresses_is_read_by_the_library(photos, s3):
    s3.client.create_bucket(Bucket="fussy")
    upload(s3, "s3://fussy")
    s3.gate.refuses = lambda method, path: "Signature" in path
    assert photos.add("s3://fussy", **INLINE).added == 8


def test_changed_settings_take_effect_at_once(photos, s3, prefix, monkeypatch):
    upload(s3, prefix, 1)
    photos.add(prefix, **INLINE)
    with closing(Gate(s3.gate.port)) as other:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{other.port}")
        assert (photos.rescan(**INLINE).unchanged, len(other.requests)) == (1, 1)


def test_a_dask_build_takes_every_source(photos, s3, prefix, tmp_path):
    upload(s3, prefix)
    s3.put(f"{prefix}/x.tar", Path(pack(tmp_path / "x.tar", {"x.jpg": jpeg(9)})).read_bytes())
    local = [pack(tmp_path / name, {"y.jpg": jpeg(10)}) for name in ("y.tar.gz", "y.parquet")]
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with Client(**options, n_workers=1, set_as_default=False) as client:
        report = photos.add([prefix, *local], containers=True, executor=client.get_executor(pure=False))
    assert (report.added, report.failed) == (11, [])


def test_a_new_place_that_is_missing_or_unreachable_is_refused(photos, s3, prefix):
    with pytest.raises(InvalidInputError, match="does not exist"):
        photos.add(prefix, **INLINE)
    s3.gate.refuses = lambda method, path: True
    with pytest.raises(OfflineError, match="status 503"):
        photos.add(prefix, **INLINE)
    with pytest.raises(InvalidInputError, match="not a kind of URL"):
        photos.add("s4://photos/a", **INLINE)
    assert photos.info().folders == []


@pytest.mark.parametrize("name", ["x.zip", "x.tar", "x.tar.gz", "x.parquet"])
def test_a_remote_container_is_read_in_few_requests(photos, s3, prefix, tmp_path, name):
    files = {f"{n}.jpg": jpeg(n) for n in range(12)}
    url = s3.put(f"{prefix}/{name}", Path(pack(tmp_path / name, files)).read_bytes())
    assert photos.add(url, **INLINE).added == 12
    s3.gate.requests.clear()
    assert (photos.rescan(**INLINE).unchanged, s3.gate.reads) == (12, [])
    assert (file_content(photos[photos.keys()[7]]).read(), len(s3.gate.reads) <= 3) == (jpeg(7), True)
    s3.put(url, Path(pack(tmp_path / name, {"0.jpg": jpeg(0)})).read_bytes())
    s3.gate.refuses = lambda method, path: method == "GET"
    assert (photos.rescan(**INLINE).offline, len(photos)) == ([url], 12)
    s3.gate.refuses = lambda method, path: False
    assert photos.rescan(**INLINE).removed == 11


def test_an_index_of_a_local_copy_serves_a_bucket(photos, s3, prefix, tmp_path):
    write_photos(root := tmp_path / "root", range(6))
    pack(root / "x.tar", {"x.jpg": jpeg(7)})
    photos.add(root, containers=True, **INLINE)
    with pytest.raises(InvalidInputError, match="does not hold"):
        photos.relocate(root, prefix)
    for path in root.rglob("*.*"):
        s3.put(f"{prefix}/{path.relative_to(root).as_posix()}", path.read_bytes())
    assert photos.relocate(root, f"{prefix}/") == 7
    s3.gate.requests.clear()
    assert (photos.rescan(**INLINE).unchanged, s3.gate.reads) == (7, [])
    assert file_content(photos[f"{prefix}/x.tar!/x.jpg"]).read() == jpeg(7)
    assert (photos.relocate(prefix, root), photos.rescan(**INLINE).unchanged) == (7, 7)


def test_an_object_is_spare_unless_it_has_a_sidecar_or_may_be_the_file_itself(s3, prefix, tmp_path):
    keys = [s3.put(f"{prefix}/{name}.jpg", content := jpeg(0, (320, 240))) for name in "abc"]
    s3.put(f"{prefix}/a.xmp", b"one")
    s3.put(f"{prefix}/b.xmp", b"two")
    (tmp_path / "local.jpg").write_bytes(content)
    with Collection.create(tmp_path / "index", ["histogram"]) as photos:
        photos.add([prefix, tmp_path / "local.jpg"], **INLINE)
        (group,) = photos.duplicates(**INLINE).groups
    assert (group.keys[0] in keys[:2], group.keys[1], len(group.keys)) == (True, keys[2], 2)


def test_the_command_and_its_workers_read_a_bucket(cli, s3, prefix, tmp_path):
    keys = upload(s3, prefix)
    assert json.loads(cli("index", prefix, "-m", "histogram", "--json").stdout)["added"] == 8
    assert ["X-Amz-Signature" in path for path in s3.gate.reads] == [True] * 8  # the quick way
    assert json.loads(cli("search", keys[2], "--json", "--sheet", "hits.png").stdout)[0]["key"] == keys[2]


def test_any_other_storage_of_fsspec_works(photos, tmp_path):
    storage, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    storage.pipe({f"{root}/a/1.jpg": jpeg(1), f"{root}/2.jpg": jpeg(2)})
    photos.add(root, **INLINE)
    assert (sorted(photos), photos.rescan(**INLINE).unchanged) == ([f"{root}/2.jpg", f"{root}/a/1.jpg"], 2)
    storage.rm(root, recursive=True)
    assert photos.rescan(**INLINE).offline == [root]


def test_a_web_server_without_ranges_gives_files_folders_and_containers(photos, tmp_path):
    write_photo((root := tmp_path / "site") / "sub" / "a b.jpg", 0)
    write_photo(root / "single.jpg", 1)
    pack(root / "sub" / "x.zip", {"1.jpg": jpeg(2), "2.jpg": jpeg(3)})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        report = photos.add([f"{site}/sub/", f"{site}/single.jpg?v=2"], containers=True, **INLINE)
        assert (report.added, photos.rescan(**INLINE).unchanged) == (4, 4)
        assert file_content(photos[f"{site}/sub/x.zip!/2.jpg"]).read() == jpeg(3)
        server.shutdown()
    assert (bool(photos.rescan(**INLINE).offline), len(photos)) == (True, 4)


@pytest.mark.parametrize(
    "url",
    [
        "http://me:hunter2@127.0.0.1:1/a.jpg",
        "http://hunter2@127.0.0.1:1/a.jpg",
        "s3://dummy:x/hunter2@photos/a",
        "http://127.0.0.1:1/a.jpg?X-Amz-Signature=hunter2",
        "http://127.0.0.1:1/a.jpg?v=1&t=hunter2hunter2hunter2",
    ],
)
def test_credentials_in_a_url_reach_no_key_and_no_message(photos, s3, url):
    photos.add(jpeg(0), key="one", **INLINE)
    uses = [photos.add, photos.search, photos.remove, photos.__getitem__, partial(photos.relocate, "/old")]
    uses += [lambda url: photos.search(jpeg(0), under=url), lambda url: photos.search(jpeg(0), exclude=url)]
    for use in uses:
        with pytest.raises(LookalikeError) as caught:
            use(url)
        assert "hunter2" not in str(caught.value)
    assert (list(photos), s3.gate.requests) == (["one"], [])


@pytest.mark.parametrize(
    "url",
    ["s3://b/icon@2x.png", "http://h:80/a@2x.png?id=3", "abfs://box@account.example/a", "s3://b/a?b.jpg"],
)
def test_plain_urls_are_their_own_keys(url):
    assert path_key(url) == url


def test_a_local_build_loads_neither_fsspec_nor_pyarrow(tmp_path):
    path = pack(tmp_path / "x.tar", {"a.jpg": jpeg(0)})
    script = (
        "import sys, lookalike; from concurrent.futures import ThreadPoolExecutor\n"
        f"photos = lookalike.Collection.create({str(tmp_path / 'index')!r}, 'histogram')\n"
        f"assert photos.add({path!r}, executor=ThreadPoolExecutor()).added == 1\n"
        "assert not {'fsspec', 'pyarrow', 'tenacity'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_videos_and_pdfs_in_a_bucket_are_streamed(photos, s3, prefix, tmp_path, monkeypatch):
    monkeypatch.setattr("lookalike.images.encoded.LARGEST_HELD", 100)
    monkeypatch.setattr("lookalike.sources.remote.objects.LARGEST_HELD", 100)
    files = write_video(tmp_path / "a.mp4", shots(range(3))), write_pages(tmp_path / "b.pdf", [3, 4])
    keys = [s3.put(f"{prefix}/{Path(file).name}", Path(file).read_bytes()) for file in files]
    assert str(photos.add(f"{prefix}/", **INLINE)) == "2 added"
    hits = [photos.search(jpeg(number))[0] for number in (2, 4)]
    assert [(hit.key, hit.time, hit.page) for hit in hits] == [(keys[0], 2, None), (keys[1], None, 2)]
    assert not isinstance(file_content(photos[keys[0]]).read(), bytes)
    assert photos.read(keys[0]) == Path(files[0]).read_bytes()
