"""Every `python` and `sh` example in the manual runs as it is written, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lookalike import Collection
from photos import write_photo, write_photos

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    write_photos(folder / "pictures", range(36))
    for number, name in enumerate(["query.jpg", "good.jpg", "bad.jpg"], 100):
        write_photo(folder / name, number)
    Collection.create(folder / "photos.index").add(folder / "pictures", workers=2)
    return folder


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.stem}-{language}")
        for page in PAGES
        for language in ("python", "sh")
        if examples(page, language)
    ],
)
def test_the_examples_run(page, language, prepared, tmp_path):
    if language == "sh" and not shutil.which("bash"):
        pytest.skip("needs bash")
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    Collection.open(tmp_path / "photos.index").relocate(prepared / "pictures", tmp_path / "pictures")
    (script := tmp_path / f"example.{language}").write_text(
        "\n".join(examples(page, language)), encoding="utf-8"
    )
    result = subprocess.run(
        [sys.executable, script] if language == "python" else ["bash", "-e", script],
        cwd=tmp_path,
        env=os.environ
        | {
            "LOOKALIKE_INDEX": str(tmp_path / "photos.index"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        },
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_a_feature_of_ones_own_takes_under_30_lines():
    assert len(examples(ROOT / "docs/own-feature.md", "python")[0].splitlines()) < 30


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
