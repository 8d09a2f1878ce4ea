"""Install lookalike as a stranger would, in fresh environments outside the checkout, and use it there.

    python tools/install.py [--only NAME]... [--python PATH]

The trials are the wheel, the sdist, the last commit by a git URL, and the wheel with each extra alone.
`lowest` has the lowest declared versions of the required dependencies, and `lowest-extras` runs the extras'
tests on the lowest of theirs too. `platforms` installs nothing: it checks that other systems have wheels.
It needs `uv`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv"]

MACOS = "14.0"
PLATFORMS = {
    "macOS 14 on Apple silicon": "aarch64-apple-darwin",
    "Windows on x86-64": "x86_64-pc-windows-msvc",
    "Linux on Arm": "aarch64-manylinux_2_28",
}
SOURCE_ONLY = "minisom"  # pure Python, so it needs no compiler

# `neural` is left out: PyTorch's older builds come with gigabytes of CUDA libraries.
LOWEST_EXTRAS = "surf heic raw jxl video pdf parquet s3 gcs azure http dask web"
TEST_PACKAGES = "httpx hypothesis moto[server] pandas pytest scikit-image"
EXTRAS_TESTS = (
    "tests/images tests/features/two_layer tests/sources tests/runtime/test_cluster.py "
    "tests/web/api tests/web/test_access.py tests/web/test_command.py"
)

MAKE_PHOTOS = """
from pathlib import Path
from lookalike.cli.demo import random_crops
for key, content in list(random_crops().items())[::4]:
    Path("photos", key).parent.mkdir(parents=True, exist_ok=True)
    Path("photos", key + ".jpg").write_bytes(content)
"""
OPEN = "import lookalike; photos = lookalike.Collection.open('photos.index')"
USE_EXTRA = {
    "surf": f"{OPEN}; assert photos.add_method('two-layer:descriptor=surf').extracted == len(photos)",
    "heic": f"""{OPEN}
import pillow_heif, PIL.Image
pillow_heif.from_pillow(PIL.Image.open(photos.keys()[0])).save("query.heic")
assert photos.search("query.heic")[0].key == photos.keys()[0]""",
    "raw": "import rawpy, lookalike.images.raw",
    "jxl": f"""{OPEN}
import pillow_jxl, PIL.Image
PIL.Image.open(photos.keys()[0]).copy().save("query.jxl", lossless=True)
assert photos.search("query.jxl")[0].key == photos.keys()[0]""",
    "pdf": f"""{OPEN}
import PIL.Image
PIL.Image.open(photos.keys()[0]).save("query.pdf", quality=95)
assert photos.search("query.pdf")[0].key == photos.keys()[0]""",
    "video": f"""{OPEN}
import av, PIL.Image
with av.open("query.mkv", "w") as video:
    stream, photo = video.add_stream("ffv1"), PIL.Image.open(photos.keys()[0])
    stream.codec_context.width, stream.codec_context.height = photo.size
    video.mux([*stream.encode(av.VideoFrame.from_image(photo)), *stream.encode()])
assert photos.search("query.mkv")[0].key == photos.keys()[0]""",
    "parquet": f"""{OPEN}
import pyarrow, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.table([[open(photos.keys()[0], "rb").read()]], ["image"]), "one.parquet")
assert photos.add("one.parquet").added == 1""",
    "s3": "from lookalike.sources.files import files_at; files_at('s3://bucket')",
    "http": "from lookalike.sources.files import files_at; files_at('http://host')",
    "neural": f"{OPEN}; assert photos.add_method('neural:size=112').extracted == len(photos)",
    "dask": f"""{OPEN}
from distributed import Client
with Client(processes=False, dashboard_address=None) as client:
    assert photos.add_method("histogram", executor=client.get_executor(pure=False)).extracted == 30""",
    "web": """
import socket, subprocess, sys, time, urllib.request
with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
server = subprocess.Popen([sys.executable, *f"-m lookalike serve -i photos.index --port {port}".split()])
try:
    for attempt in range(300):
        time.sleep(0.2)
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                break
    assert b"<html" in urllib.request.urlopen(f"http://127.0.0.1:{port}/").read()
finally:
    server.terminate()""",
}


def run(*command, cwd, env=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(
            f"{' '.join(map(str, command))[:200]}\n{result.stdout[-6000:]}{result.stderr[-3000:]}"
        )
    return result.stdout


def resolve_for_platforms():
    """With one Python only, since each resolution takes seconds."""
    wheels = ["--only-binary=:all:", f"--no-binary={SOURCE_ONLY}"]
    for name, platform in PLATFORMS.items():
        command = [*UV, "pip", "compile", "pyproject.toml", f"--python-platform={platform}", *wheels]
        run(*command, cwd=ROOT, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS})
        print(f"{name}: every required dependency has a wheel", flush=True)


def try_install(folder, python, requirements, trial):
    scripts = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    run(*UV, "venv", "--python", python, "env", cwd=folder)
    if trial == "neural":  # pip, unlike uv, follows the machine's own settings to a CPU build of PyTorch
        run(
            sys.executable,
            "-m",
            "pip",
            "--python",
            scripts / "python",
            "install",
            "torch==2.13.0",
            cwd=folder,
        )
    run(*UV, "pip", "install", "--python", "env", *requirements, cwd=folder)

    def lookalike(*arguments):
        return json.loads(run(scripts / "lookalike", *arguments, "--json", cwd=folder))

    assert lookalike("demo") and (folder / "lookalike-demo.png").exists()
    run(scripts / "python", "-c", MAKE_PHOTOS, cwd=folder)
    index, query = ("--index", "photos.index"), folder / "photos/flower/00.jpg"
    assert (
        lookalike("index", "photos", "-m", "fisher", "-m", "som-dwt", "-m", "two-layer", *index)["added"]
        == 30
    )
    assert Path(lookalike("search", query, *index)[0]["key"]).samefile(query)
    assert lookalike("evaluate", "-k", "3", "--plot", "plot.png", *index)[0]["precision"]["3"] > 0.5
    assert Path(lookalike("duplicates", "--of", query, *index)[0]["key"]).samefile(query)
    if trial in USE_EXTRA:
        run(scripts / "python", "-c", USE_EXTRA[trial], cwd=folder)
    if trial == "lowest-extras":
        (folder / "lowest.txt").write_text(run(*UV, "pip", "freeze", "--python", "env", cwd=folder))
        run(*UV, "pip", "install", "--python=env", "-c", "lowest.txt", *TEST_PACKAGES.split(), cwd=folder)
        run(scripts / "python", "-c", "import adlfs, gcsfs", cwd=folder)  # no test has their servers
        run(scripts / "python", "-m", "pytest", "-q", "--tb=line", *EXTRAS_TESTS.split(), cwd=ROOT)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    names = ["platforms", "wheel", "sdist", "git", "lowest", "lowest-extras", *USE_EXTRA]
    parser.add_argument("--only", action="append", choices=names)
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        run(*UV, "build", "--out-dir", scratch, cwd=ROOT)
        (wheel,), (sdist,) = Path(scratch).glob("*.whl"), Path(scratch).glob("*.tar.gz")
        lowest = [wheel, "--resolution=lowest-direct", "-r", ROOT / "pyproject.toml"]
        trials = {
            "wheel": [wheel],
            "sdist": [sdist],
            "git": [f"git+{ROOT.as_uri()}"],
            "lowest": lowest,
            "lowest-extras": [*lowest, *(f"--extra={extra}" for extra in LOWEST_EXTRAS.split())],
            **{extra: [f"{wheel}[{extra}]"] for extra in USE_EXTRA},
        }
        for name in arguments.only or names:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    if name == "platforms":
                        resolve_for_platforms()
                    else:
                        try_install(Path(folder), arguments.python, trials[name], name)
                        print(f"{name}: installed and worked", flush=True)
                except RuntimeError as error:
                    failed = True
                    print(f"{name}: FAILED: {error}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
