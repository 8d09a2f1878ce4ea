"""Filters, the viewer, the map, the keyboard, and the states without results."""

import io
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import ExifTags, Image
from playwright.sync_api import expect

from lookalike.web import Access
from photos import crop, jpeg, write_photos


def test_filters_by_date_size_and_folder(visit, photos, folder):
    page, tiles = visit(photos), ".tile .caption"
    for label, value in [
        ("Taken from", "2020-05-17"),
        ("Minimum width", "800"),
        ("Minimum file size", "0,02"),
    ]:
        page.get_by_role("button", name="Filter").click()
        page.get_by_label(label).fill(value)
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(tiles)).to_have_text(["large.jpg"])
        page.locator(".chip").click()
        expect(page.get_by_text("72 images")).to_be_visible()

    page.get_by_role("button", name="Filter").click()
    page.get_by_role("radio", name="odd").check()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".chip")).to_be_visible()
    page.reload()
    expect(page.locator(tiles)).to_have_text([re.compile("<img src=x")])
    page.get_by_role("button", name="Filter").click()
    page.get_by_label("Taken until").fill("1999-01-01")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.get_by_text("72 images")).to_be_visible()


def test_sizes_are_read_as_typed_and_a_day_is_picked_from_the_calendar(visit, photos):
    page = visit(photos, "least=20 kB&most=.9")
    expect(page.locator(".chip")).to_have_text(["File ≥ 20 kB", "File ≤ .9 MB"])
    expect(page.locator(".tile .caption")).to_have_text(["large.jpg"])
    page.get_by_role("button", name="Filter").click()
    page.get_by_label("Maximum file size").fill("1,500")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("1,500")
    page.get_by_label("Taken from").fill("2020-05-17")
    page.get_by_role("button", name="Pick a day").first.click()
    calendar = page.locator("[type=date]").first
    expect(calendar).to_have_value("2020-05-17")
    calendar.evaluate("day => (day.stepUp(), day.dispatchEvent(new Event('change')))")
    expect(page.get_by_label("Taken from")).to_have_value("2020-05-18")


def test_a_folder_is_found_by_typing_and_a_bad_filter_is_explained_in_place(visit, photos, monkeypatch):
    monkeypatch.setattr("lookalike.web.api.browse.MAX_FOLDERS", 3)
    page = visit(photos)
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_text("The 3 largest of 8 folders")).to_be_visible()
    for label, typed, complaint in [
        ("Taken from", "soon", "needs a date"),
        ("Folder", "zzz", "No folder has"),
    ]:
        (field := page.get_by_label(label, exact=True)).fill(typed)
        field.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(complaint)
        field.clear()
    page.get_by_placeholder("Find a folder").fill("Rocket ")
    page.keyboard.press("Enter")
    expect(page.locator(".chip")).to_have_text("rocket")
    expect(page.locator(".tile")).to_have_count(12)


def test_a_time_is_the_cameras_even_where_the_reader_has_no_such_hour(visit, build):
    exif, file = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2021:03:14 02:30:00"
    crop(0).save(file, "jpeg", exif=exif)
    page = visit(
        build({"spring": file.getvalue()}), "from=2021&to=2021&open=0", timezone_id="America/New_York"
    )
    expect(page.get_by_role("dialog")).to_contain_text("14 Mar 2021, 02:30")
    expect(page.locator(".tile")).to_have_count(1)


def test_the_viewer_shows_names_and_metadata_as_text(visit, photos, odd_key):
    viewer = visit(photos, f"open={photos[odd_key].id}").get_by_role("dialog")
    expect(viewer.locator("code")).to_contain_text("odd \\udcff <b>/=1+1 <img src=x onerror=alert(1)>\\n")
    expect(viewer).to_contain_text("96 × 72")  # noqa: RUF001
    expect(viewer).to_contain_text("<script>alert(1)</script>")
    expect(viewer.locator("img")).to_have_js_property("naturalWidth", 96)


def test_the_keyboard_moves_opens_and_searches(visit, photos):
    page = visit(photos)
    page.get_by_role("button", name="Filter").focus()
    for key in ("Tab", "ArrowRight", "ArrowDown", "ArrowUp", " "):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog").locator("code")).to_have_text(photos.keys()[1])
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("dialog").locator("code")).to_have_text(photos.keys()[2])
    page.keyboard.press("Escape")
    expect(page.locator('[data-id="2"] .pick')).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Similar images")).to_be_visible()
    expect(page).to_have_url(re.compile("#id=2$"))
    expect(page.locator(".pick").first).to_be_focused()


def test_the_map_is_browsed_cell_by_cell(visit, photos):
    page, cells = visit(photos), photos.features("som-dwt", feature=0)[1][:, 0]
    page.get_by_role("link", name="Map").click()
    expect(page.locator(".cell")).to_have_count(9)
    last = int(cells.max())
    page.locator(".cell").nth(last).click()
    expect(page.locator(".cell").nth(last)).to_have_attribute("aria-current", "true")
    shown = page.locator(".tile").evaluate_all("tiles => tiles.map(tile => +tile.dataset.id)")
    assert shown == np.flatnonzero(cells == last).tolist()


def test_an_empty_page_fills_as_a_build_commits_and_marks_a_missing_file(visit, build, tmp_path):
    page = visit(collection := build(None))
    expect(page.get_by_text("This index is empty")).to_be_visible()
    write_photos(tmp_path / "new", range(3))
    with ThreadPoolExecutor(1) as executor:
        collection.add(tmp_path / "new", executor=executor)
    expect(page.locator(".tile img")).to_have_count(3)
    (tmp_path / "new/coffee/002.jpg").unlink()
    page.reload()
    expect(page.get_by_text("Unavailable: 002.jpg")).to_have_count(1)


def test_it_shows_that_it_is_loading_and_then_that_the_server_has_gone(visit, photos):
    page, held = visit(photos), []
    page.route("**/api/search", lambda route: held.append(route))
    with page.expect_request("**/api/search"):
        page.locator(".pick").first.click()
    expect(page.locator("main")).to_have_attribute("aria-busy", "true")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")


def test_no_view_is_wider_than_a_phone(visit, photos, odd_key):
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "color_scheme": "dark"}
    page = visit(photos, **phone)
    search = f"id={photos[odd_key].id}&versus=som-dwt&like=1&width=10"
    for fragment, mark in [("", ".tile"), (search, ".versus"), ("view=map", ".cell")]:
        page.evaluate("fragment => location.hash = fragment", fragment)
        expect(page.locator(mark).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 19, 21)")


def test_duplicates_are_dismissed_restored_and_exported(visit, copies):
    page = visit(copies)
    page.get_by_role("link", name="Duplicates").click()
    expect(page.locator(".group")).to_have_count(3)
    edited = page.locator(".group", has=page.get_by_role("heading", name="Copies", exact=True))
    expect(edited.locator(".name")).to_have_text(["b.jpg", "b small.jpg"])
    for button, left in [("Not duplicates", 2), ("Undo", 3), ("Not duplicates", 2)]:
        edited.get_by_role("button", name=button).click()
        expect(page.get_by_text(f"{left} groups")).to_be_visible()
    page.reload()
    expect(page.locator(".group")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert download.value.suggested_filename == "duplicates.csv"
    assert len(download.value.path().read_text().splitlines()) == 5


def test_a_reader_is_told_the_command_that_prepares_the_index(visit, photos):
    access, reader = Access("a" * 16, read_token="b" * 16), {"Authorization": "Bearer " + "b" * 16}
    command = visit(photos, "view=duplicates", access, extra_http_headers=reader).locator(".command")
    expect(command).to_contain_text("lookalike duplicates")
    assert not photos.has_landmarks()


def test_a_double_click_adds_a_page_of_groups_once(visit, build):
    twins = {f"{number}{twin}": jpeg(number) for number in range(22) for twin in "ab"}
    collection = build(twins)
    total, page, pages = len(collection.duplicates().groups), visit(collection, "view=duplicates"), []
    page.on("request", lambda request: "after=" in request.url and pages.append(request.url))
    page.get_by_role("button", name="Show more").evaluate("(more) => { more.click(); more.click(); }")
    expect(page.locator(".group")).to_have_count(total)
    assert len(pages) == 1
