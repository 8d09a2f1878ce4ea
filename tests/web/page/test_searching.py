"""Searching by eye. What the page shows is compared with what Python finds."""

import base64
import re
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from films import shots, write_video
from photos import crop, jpeg, write_photo

SEND_FILE = """([kind, content]) => {
  const data = new DataTransfer();
  data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], "sent.jpg"));
  const event = kind === "paste"
    ? new ClipboardEvent(kind, {clipboardData: data})
    : new DragEvent(kind, {dataTransfer: data, cancelable: true});
  document.dispatchEvent(event);
}"""


def expect_hits(within, hits):
    assert hits
    names = [hit.key.rpartition("/")[2] for hit in hits]
    # The name that is not UTF-8 is shown escaped.
    labels = [re.compile(re.escape(name[:4])) if "\n" in name else name for name in names]
    expect(within.locator(".tile .caption > :first-child")).to_have_text(labels)


def region_of(page):
    expect(page).to_have_url(re.compile("region="))
    return tuple(map(int, parse_qs(page.url.partition("#")[2])["region"][0].split(".")))


def test_a_click_searches_and_back_and_reload_work(visit, photos):
    page, key = visit(photos), photos.keys()[50]
    expect(page.get_by_text("72 images")).to_be_visible()
    tile = page.locator('[data-id="50"] .pick')
    tile.scroll_into_view_if_needed()
    expect(tile.locator("img")).to_have_js_property("naturalWidth", 96)
    scrolled = page.evaluate("scrollY")
    tile.click()
    expect_hits(page, photos.search(key, 60, exclude=[key]))
    page.go_back()
    expect(page.get_by_role("heading", name="Collection")).to_be_visible()
    assert page.evaluate("scrollY") == scrolled > 0
    page.go_forward()
    page.reload()
    expect_hits(page, photos.search(key, 60, exclude=[key]))
    page.keyboard.press("End")
    expect_hits(page, photos.search(key, 120, exclude=[key]))


def test_an_image_can_be_picked_pasted_or_dropped_and_survives_a_reload(visit, photos):
    page = visit(photos)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="choose an image").click()
    chooser.value.set_files({"name": "picked.jpg", "mimeType": "image/jpeg", "buffer": jpeg(200)})
    expect_hits(page, photos.search(jpeg(200), 60))
    for kind, number in [("paste", 201), ("drop", 202)]:
        page.evaluate(SEND_FILE, [kind, base64.b64encode(jpeg(number)).decode()])
        expect_hits(page, photos.search(jpeg(number), 60))
    page.reload()
    expect_hits(page, photos.search(jpeg(202), 60))
    expect(page.locator(".region img")).to_have_js_property("naturalWidth", 96)
    page.evaluate(SEND_FILE, ["drop", base64.b64encode(b"no image").decode()])
    expect(page.get_by_role("alert")).to_contain_text("“sent.jpg”: not an image in any known format")


def test_words_search_where_a_method_understands_them(visit, photos, color_words):
    page = visit(photos)
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("gray\n")
    expect_hits(page, photos.search_text("gray", 60))


def test_a_box_is_dragged_or_moved_by_keys(visit, photos, folder):
    large = photos[folder / "large.jpg"]
    page = visit(photos, f"id={large.id}")
    frame = page.locator(".region").bounding_box()
    for press, (across, down) in [(page.mouse.down, (0.25, 0.5)), (page.mouse.up, (0.75, 1.2))]:
        page.mouse.move(frame["x"] + across * frame["width"], frame["y"] + down * frame["height"])
        press()
    assert region_of(page) == pytest.approx((200, 300, 400, 300), abs=4)
    expect_hits(page, photos.search(large.key, 60, region=region_of(page)))

    page.get_by_role("link", name="Use the whole image").click()
    expect(page.locator(".region .box")).to_be_hidden()
    for key in ("ArrowLeft", "Shift+ArrowDown", "Enter"):
        page.locator(".region").press(key)
    assert region_of(page) == (160, 150, 400, 330)


def test_marks_steer_the_search(visit, photos):
    page, keys = visit(photos, "id=3"), photos.keys()
    liked, unliked = (hit.id for hit in photos.search(keys[3], 60, exclude=[keys[3]])[4:6])
    page.locator(f'[data-id="{liked}"]').get_by_role("link", name="More like this").click()
    expect_hits(page, photos.search(keys[3], 60, like=[keys[liked]], exclude=[keys[3]]))
    page.locator(f'[data-id="{unliked}"] .pick').press("-")
    steering = {"unlike": [keys[unliked]], "exclude": [keys[3], keys[unliked]]}
    expect_hits(page, photos.search(keys[3], 60, like=[keys[liked]], **steering))
    page.get_by_role("link", name="Remove from “More like this”").click()
    expect_hits(page, photos.search(keys[3], 60, **steering))


def test_two_methods_stand_side_by_side(visit, photos):
    page, key = visit(photos, "id=3"), photos.keys()[3]
    page.get_by_label("Compare with").select_option("som-dwt")
    left, right = (page.locator(".versus > section").nth(side) for side in (0, 1))
    expect_hits(right, photos.search(key, 60, method="som-dwt", exclude=[key]))
    first = photos.search(key, 1, exclude=[key])[0]
    expect(left.locator(".tile").first).to_have_attribute("data-id", str(first.id))
    assert left.bounding_box()["y"] == right.bounding_box()["y"]


def test_own_vectors_are_searched_by_their_keys(visit, vectors):
    page = visit(vectors)
    page.get_by_role("link", name="Search with row 19").click()
    expect_hits(page, vectors.search("row 19", 60, exclude=["row 19"]))
    expect(page.get_by_role("search")).to_have_count(0)


def test_a_hit_in_a_video_shows_its_moment_and_plays_from_it(tmp_path, build, visit):
    video = write_video(tmp_path / "files" / "a.mp4", shots([0, 1, 2]))
    write_photo(tmp_path / "files" / "still.jpg", 2)
    page = visit(collection := build(tmp_path / "files"), "id=0")
    tile = page.locator('.tile[data-id="1"]')
    expect(tile.locator(".badge")).to_have_text("0:02")
    expect(tile.locator("img")).to_have_attribute("src", "api/images/1/thumbnail?time=2")
    page.goto(f"{page.url}&open=1")
    expect(page.locator(".stage img")).to_have_attribute("src", "api/images/1/large?time=2")
    expect(page.get_by_role("dialog")).to_contain_text("start the server with --originals")
    expect(page.get_by_role("dialog").get_by_text(re.compile("^(Play|Download)"))).to_have_count(0)

    page = visit(collection, "id=0&open=1", serving={"originals": True})
    page.get_by_role("button", name="Play from 0:02").click()
    expect(page.locator("video")).to_have_js_property("ended", True)
    assert page.locator("video").evaluate("video => video.played.start(0)") == pytest.approx(2, abs=0.2)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "a.mp4"
    assert download.value.path().read_bytes() == Path(video).read_bytes()


def test_a_hit_in_a_video_is_searched_by_at_its_moment(tmp_path, build, visit):
    write_video(tmp_path / "files" / "a.mp4", shots([0, 1, 2]))
    stills = [write_photo(tmp_path / "files" / f"{number}.jpg", number) for number in range(3)]
    collection = build(tmp_path / "files")
    page = visit(collection)
    for still in stills[1:]:
        id_ = collection[still].id
        page.evaluate("id => location.hash = `id=${id}`", id_)
        expect(page.locator(".about")).to_contain_text(still.name)
        page.get_by_role("link", name="Search with a.mp4").click()
        expect(page.locator(".about")).to_contain_text(f"At 0:0{still.stem}")
        expect(page.locator(".tile").first).to_have_attribute("data-id", str(id_))


def test_an_object_is_outlined_in_its_tile_and_in_the_viewer(tmp_path, build, visit):
    (tmp_path / "files").mkdir()
    scene = crop(2, (480, 360))
    scene.paste(crop(0, (200, 150)), (240, 180))
    scene.save(tmp_path / "files" / "scene.png")
    crop(0, (200, 150)).save(tmp_path / "files" / "thing.png")
    collection = build(tmp_path / "files", ["objects"])
    page = visit(collection, f"id={collection[tmp_path / 'files' / 'thing.png'].id}")
    expect(page.locator(".purposes")).to_contain_text("objects The same thing, anywhere in a picture")
    expect(page.locator(".badge")).to_have_text("verified")
    page.get_by_role("link", name="Open large").click()
    for holder in (".tile", ".frame"):
        whole, box = (page.locator(f"{holder} {part}").bounding_box() for part in ("img", "rect"))
        place = [(box[at] - whole[at]) / whole[side] for at, side in [("x", "width"), ("y", "height")]]
        assert [*place, box["width"] / whole["width"]] == pytest.approx([0.5, 0.5, 200 / 480], abs=0.07)


def test_a_dropped_picture_has_its_original_named_without_holding_up_the_results(visit, copies):
    def files():
        return {
            path: path.read_bytes()
            for path in copies.path.rglob("*")
            if "lock" not in path.name and path.is_file()
        }

    page, held, before = visit(copies), [], files()
    page.route("**/originals/upload", lambda route: held.append(route))
    expect(page.locator(".tile")).to_have_count(7)
    with page.expect_request("**/originals/upload"):
        page.evaluate(SEND_FILE, ["drop", base64.b64encode(jpeg(2, (240, 180))).decode()])
    expect(page.get_by_role("heading", name="Similar images")).to_be_visible()
    place = page.locator(".tile").first.bounding_box()
    held[0].continue_()
    expect(page.locator(".origin li")).to_have_text([re.compile("The original.*alone.jpg")])
    assert page.locator(".tile").first.bounding_box() == place
    page.locator(".origin a").click()
    expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text("alone.jpg")
    assert files() == before


def test_the_index_is_prepared_from_where_the_original_would_be_named(visit, build):
    page = visit(build({"source": jpeg(2, (320, 240)), "other": jpeg(3, (320, 240))}))
    expect(page.locator(".tile")).to_have_count(2)
    page.evaluate(SEND_FILE, ["drop", base64.b64encode(jpeg(2, (240, 180))).decode()])
    page.get_by_role("button", name="Prepare the index").click()
    expect(page.locator(".origin li")).to_have_text([re.compile("The original.*source")])


def test_a_query_file_may_be_renamed_once_it_is_chosen(visit, photos, tmp_path):
    page, query = visit(photos), write_photo(tmp_path / "query.jpg", 200)
    expect(page.locator(".tile").first).to_be_visible()
    page.set_input_files("input[type=file]", query)
    expect(page.get_by_role("heading", name="Similar images")).to_be_visible()
    query.rename(tmp_path / "renamed.jpg")
    liked = photos.search(jpeg(200), 5)[4]
    page.locator(f'[data-id="{liked.id}"] .like').click()
    expect_hits(page, photos.search(jpeg(200), 60, like=[liked.key]))
