import os
import subprocess
import sys
from contextlib import suppress

import pytest

from photos import write_photos

# Tests run in several processes, where threads that spin while they wait take the others' cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def own_default_index(tmp_path, monkeypatch):
    """No test may touch the index of the person who runs it."""
    monkeypatch.setenv("LOOKALIKE_INDEX", str(tmp_path / "default.index"))


@pytest.fixture(autouse=True)
def own_thumbnails(tmp_path, monkeypatch):
    monkeypatch.setattr("lookalike.render.thumbnails.user_cache_path", lambda *_, **__: tmp_path / "cache")


def symlink_or_skip(target, link, *rest, make=os.symlink, **options):
    with suppress(OSError):
        make(target, link, *rest, **options)
    if not (os.path.islink(link) or str(link).endswith("current")):  # those are pytest's own
        pytest.skip("needs symbolic links: Windows makes them only with a privilege, and Wine 8 not at all")


if sys.platform == "win32":
    os.symlink = symlink_or_skip


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    """36 photos in 6 classes. Tests must not change it."""
    folder = tmp_path_factory.mktemp("photos")
    write_photos(folder, range(36))
    return folder


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a process of its own, on this test's default index."""

    def run(*arguments, expect=0):
        command = [sys.executable, "-m", "lookalike", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
        assert result.returncode == expect, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture
def decoded(monkeypatch):
    """The contents that a build with the `INLINE` executor decodes."""
    from lookalike.build.extract import loading

    contents, decode = [], loading.decode
    monkeypatch.setattr(
        loading, "decode", lambda data, **options: contents.append(data) or decode(data, **options)
    )
    return contents
