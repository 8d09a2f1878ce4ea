"""Run the tests with the Windows builds of Python and of every dependency, under Wine.

    python tools/wine.py [--home FOLDER] [PYTEST ARGUMENTS]

It needs `wine`, `micromamba` and `uv`. The first run sets up about 3 GB in FOLDER, and later ones reuse it.
It leaves out the tests that need a browser, object storage, Dask, PyTorch, JPEG XL or watchfiles.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath

ROOT = Path(__file__).resolve().parents[1]
PYTHON_VERSION = "3.11"
EXTRAS = "heic,parquet,pdf,raw,remote,surf,video,web"
# Wine 8 lacks bcryptprimitives.dll, which all that is built with Rust 1.78 or later needs: the extra `jxl`,
# watchfiles, and later versions of pydantic.
TEST_PACKAGES = ("pydantic==2.7.0", "boto3", "httpx", "hypothesis", "pandas", "pytest", "scikit-image")
LEFT_OUT = (
    *("tests/web/page", "tests/web/test_schema.py", "tests/sources/test_remote.py"),
    *("tests/images/test_jxl.py", "tests/build/test_watch.py"),
)


def on_wine_drive(path):
    return str(PureWindowsPath("Z:", path))


def install_python(prefix):
    create = ["micromamba", "create", "--quiet", "--yes", "--platform=win-64", "--channel=conda-forge"]
    subprocess.run([*create, "--prefix", prefix, f"python={PYTHON_VERSION}"], check=True)


def install_packages(site_packages):
    """The checkout itself is put on the path, so a change to it needs no new install."""
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", site_packages]
    platform = ["--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON_VERSION}"]
    subprocess.run([*install, *platform, "--editable", f"{ROOT}[{EXTRAS}]", *TEST_PACKAGES], check=True)
    folders = [on_wine_drive(ROOT / package) for package in ("engine", "indexes")]
    (site_packages / "lookalike.pth").write_text("\n".join(folders))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--home", type=Path, default=ROOT / ".venv/wine", metavar="FOLDER")
    arguments, for_pytest = parser.parse_known_args()
    python, drives = arguments.home.resolve() / "python", arguments.home.resolve() / "drives"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
        "WINEPREFIX": str(drives),
        "WINEDEBUG": "-all",
        # Microsoft's own C and OpenMP runtimes, not Wine's, and no offer to install .NET or a browser.
        "WINEDLLOVERRIDES": "ucrtbase,vcomp140=n,b;mscoree,mshtml=",
    }
    if not (python / "python.exe").exists():
        install_python(python)
    install_packages(python / "Lib/site-packages")
    if not drives.exists():
        for command in (["wineboot", "--init"], ["winecfg", "-v", "win10"]):
            subprocess.run(["wine", *command], env=environment, check=True)
    pytest = [
        "wine",
        python / "python.exe",
        "-m",
        "pytest",
        *(f"--ignore={path}" for path in LEFT_OUT),
        "--deselect=tests/test_docs.py::test_the_examples_run[clusters-python]",  # it needs Dask
        *for_pytest,
    ]
    # Python does not start under Wine if its output is a file.
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(pytest, cwd=ROOT, env=environment, **streams) as process:
        while output := process.stdout.read1():
            os.write(sys.stdout.fileno(), output)
    sys.exit(process.returncode)


if __name__ == "__main__":
    main()
