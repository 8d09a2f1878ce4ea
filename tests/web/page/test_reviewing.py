"""The Duplicates view."""

import os
import shutil
import threading

import pytest
from PIL import ImageDraw
from playwright.sync_api import expect

from children import search_for_duplicates_in_this_process
from lookalike import Collection
from lookalike.runtime.progress import progress_bar
from photos import crop, jpeg
from probes import INLINE

LONG = "A long day in the mountains with the whole family, {} and the dog, in July 2021.jpg"
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def folder(tmp_path):
    """Three twins with long names, a photo with a small copy elsewhere, and a captioned version of it."""
    (folder := tmp_path / "pictures" / "album").mkdir(parents=True)
    (folder.parent / "mail").mkdir()
    for age, name in enumerate(("Ann", "Bob", "Cid")):
        (path := folder / LONG.format(name)).write_bytes(jpeg(0, (320, 240)))
        os.utime(path, (1e9 + age, 1e9 + age))
    (photo := crop(1, (320, 240))).save(folder / "b.jpg", quality=95)
    photo.resize((160, 120)).save(folder.parent / "mail/small.jpg", quality=90)
    ImageDraw.Draw(photo).rectangle((10, 10, 50, 30), "magenta")
    photo.save(folder / "caption.jpg", quality=95)
    return folder.parent


@pytest.fixture
def album(build, folder):
    (collection := build(folder)).duplicates(variants=True, **INLINE)
    return collection


@pytest.fixture
def review(visit, monkeypatch):
    search_for_duplicates_in_this_process(monkeypatch)
    return lambda collection, more="", **options: visit(collection, f"view=duplicates{more}", **options)


def press(within, name):
    within.get_by_role("button", name=name).first.click()


def names(*people):
    return [LONG.format(name) for name in people]


def test_spare_files_are_set_aside_and_put_back(review, album, folder, tmp_path):
    page, before = review(album, serving={"set_aside": tmp_path / "aside"}), sorted(folder.rglob("*"))
    dialog = page.get_by_role("dialog")

    def move(within, button, confirmation, outcome):
        press(within, button)
        press(dialog, confirmation)
        expect(dialog).to_contain_text(outcome)
        press(dialog, "Close")

    expect(page.locator("button", has_text="Put back")).to_have_js_property("hidden", True)
    move(page.locator(".group", has_text="small.jpg"), "Set aside", "Set aside", "1 file,")
    expect(page.get_by_role("button", name="Put back")).to_be_visible()
    assert not (folder / "mail/small.jpg").exists()
    move(page, "Set aside 2 files", "Set aside", "2 files,")
    expect(page.get_by_role("heading", name="No duplicates")).to_be_visible()
    assert sorted(path.name for path in folder.rglob("*.jpg")) == [*names("Ann"), "b.jpg", "caption.jpg"]
    move(page, "Put back", "Put back", "3 files,")
    expect(page.locator(".group")).to_have_count(2)
    assert sorted(folder.rglob("*")) == before


def test_another_file_is_kept_one_is_taken_out_and_each_is_undone_alone(review, album):
    page = review(album)
    twins, copies = (page.locator(".group", has_text=text) for text in ("Identical files", "small.jpg"))
    expect(twins).to_contain_text("it is the oldest")
    expect(copies.get_by_role("button", name="Keep this one")).to_have_count(0)
    press(twins.locator(".member", has_text="Cid"), "Keep this one")
    expect(twins).to_contain_text("you chose it")
    press(twins.locator(".member", has_text="Bob"), "Take out")
    expect(twins.locator(".name")).to_have_text(names("Cid", "Ann"))

    page.get_by_role("link", name="Marks").click()
    page.reload()
    press(page.locator(".group", has_text="The one to keep"), "Undo")
    expect(page.get_by_text("1 mark", exact=True)).to_be_visible()
    page.get_by_role("link", name="Copies").click()
    expect(twins.locator(".name")).to_have_text(names("Ann", "Cid"))


def test_variants_are_compared_under_one_zoom_and_by_their_difference(review, album):
    page = review(album, "&tab=variants")
    expect(page.locator(".group")).to_have_count(1)
    press(page, "Compare")
    sheets = page.locator(".comparison .sheet")
    before = sheets.first.bounding_box()
    page.mouse.dblclick(before["x"] + 150, before["y"] + 150)
    left, right = (sheet.bounding_box() for sheet in sheets.all())
    assert left["width"] == pytest.approx(right["width"]) == pytest.approx(4 * before["width"])
    assert left["y"] == pytest.approx(right["y"]) == pytest.approx(before["y"] - 3 * 150, abs=4)

    press(page, "Difference")
    brightness = (
        "(canvas, at) => Math.max(...canvas.getContext('2d').getImageData(...at, 1, 1).data.slice(0, 3))"
    )
    canvas = page.locator("canvas")
    assert canvas.evaluate(brightness, [30, 20]) > 200 > 20 > canvas.evaluate(brightness, [250, 200])


def test_the_page_prepares_the_index_and_counts_its_progress(review, build, folder, monkeypatch):
    release, duplicates = threading.Event(), Collection.duplicates

    def held_up(*arguments, **options):
        with progress_bar("Comparing", 2000, False, "pairs") as advance:
            advance(2000)
            release.wait(60)
        return duplicates(*arguments, **options, **INLINE)

    monkeypatch.setattr(Collection, "duplicates", held_up)
    page = review(build(folder))
    expect(page.get_by_text("Comparing: 2,000 of 2,000 pairs")).to_be_visible()
    release.set()
    expect(page.locator(".group")).to_have_count(2)


def test_totals_follow_the_filter_and_the_files(review, album, folder, tmp_path):
    page = review(album, f"&under={folder.as_posix()}/mail")
    expect(page.locator(".name")).to_have_text(["b.jpg", "small.jpg"])
    page.get_by_title("Remove this filter").click()
    expect(page.get_by_text("2 groups")).to_be_visible()
    (folder / "mail/small.jpg").unlink()
    page.reload()
    expect(page.get_by_text("1 group ")).to_be_visible()

    shutil.move(folder, tmp_path / "unplugged")
    with page.expect_response(lambda response: response.request.method == "POST"):
        press(page, "Look again")
    expect(page.get_by_role("heading", name="Some images are out of reach")).to_be_visible()
    expect(page.get_by_text("No duplicates")).to_have_count(0)


def test_show_more_and_export_say_why_they_fail(review, build):
    collection = build({f"l'été {number}{twin}": jpeg(number) for number in range(22) for twin in "ab"})
    collection.duplicates(**INLINE)
    page = review(collection)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert download.value.path().read_bytes().startswith(b'\xef\xbb\xbf"group"')
    for control in ("Show more", "Export CSV"):
        page.route(
            "**/api/duplicates**",
            lambda route, _, why=control: route.fulfill(status=409, json={"detail": why}),
        )
        page.get_by_text(control).click()
        expect(page.locator(".toast")).to_contain_text(control)


def test_on_a_phone_names_are_whole_and_a_double_tap_marks_nothing(review, album):
    page = review(album, **PHONE)
    twins = page.locator(".group", has_text="Identical files")
    expect(twins.locator(".name")).to_have_count(3)
    assert not twins.locator(".name").evaluate_all(
        "names => names.some((n) => n.scrollWidth > n.clientWidth)"
    )

    twins.get_by_role("link").first.tap()
    close = page.get_by_role("button", name="Close").bounding_box()
    x, y = close["x"] + close["width"] / 2, close["y"] + close["height"] / 2
    beneath = twins.get_by_role("button", name="Not duplicates")
    beneath.evaluate("(b) => Object.assign(b.style, {position: 'fixed', inset: 0, zIndex: 99})")
    # Both taps are sent by the page itself, so that a busy machine cannot put time between them.
    page.evaluate(DOUBLE_TAP, [x, y])
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert beneath.get_attribute("aria-busy") is None
    assert album.marks() == []


DOUBLE_TAP = """async ([clientX, clientY]) => {
  const click = {bubbles: true, cancelable: true, detail: 1, clientX, clientY};
  for (const tap of [new MouseEvent("click", click), new MouseEvent("click", click)]) {
    const target = document.elementFromPoint(clientX, clientY);
    target.dispatchEvent(new PointerEvent("pointerdown", {bubbles: true, pointerType: "touch"}));
    target.dispatchEvent(tap);
    while (document.querySelector("dialog[open]")) await new Promise(requestAnimationFrame);
  }
}"""
