"""Install lookalike as a stranger would, in fresh environments outside the checkout, and use it there.

    python tools/install.py [--only NAME]... [--python PATH]

The trials are the wheel, the sdist, the last commit by a git URL, the wheel with each extra alone, and
the wheel with the lowest declared versions of its dependencies. It needs `uv`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv"]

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
    stream.width, stream.height = photo.size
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


def run(*command, cwd):
    result = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))[:200]}\n{result.stderr[-3000:]}")
    return result.stdout


def try_install(folder, python, requirements, extra):
    scripts = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    run(*UV, "venv", "--python", python, "env", cwd=folder)
    if extra == "neural":  # pip, unlike uv, follows the machine's own settings to a CPU build of PyTorch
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
    if extra:
        run(scripts / "python", "-c", USE_EXTRA[extra], cwd=folder)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", action="append", choices=["wheel", "sdist", "git", "lowest", *USE_EXTRA])
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        run(*UV, "build", "--out-dir", scratch, cwd=ROOT)
        (wheel,), (sdist,) = Path(scratch).glob("*.whl"), Path(scratch).glob("*.tar.gz")
        trials = {
            "wheel": [wheel],
            "sdist": [sdist],
            "git": [f"git+{ROOT.as_uri()}"],
            "lowest": [wheel, "--resolution=lowest-direct", "-r", ROOT / "pyproject.toml"],
            **{extra: [f"{wheel}[{extra}]"] for extra in USE_EXTRA},
        }
        for name in arguments.only or trials:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    try_install(
                        Path(folder), arguments.python, trials[name], name if name in USE_EXTRA else None
                    )
                    print(f"{name}: installed and worked", flush=True)
                except RuntimeError as error:
                    failed = True
                    print(f"{name}: FAILED: {error}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
