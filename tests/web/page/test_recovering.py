"""The server stops, asks for its token again, or has its index changed, and the page goes on."""

import shlex
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from lookalike import Collection
from lookalike.web import Access
from photos import write_photo, write_photos

TOKEN = "correct-horse-battery"


def sign_in(page, token=TOKEN):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_a_stopped_server_is_noticed_and_everything_resumes_when_it_is_back(visit, photos, servers):
    page = visit(photos, viewport={"width": 300, "height": 400})  # so that most pictures are still to come
    expect(page.locator(".tile")).to_have_count(60)
    servers[0].stop()
    expect(page.get_by_role("status")).to_contain_text("The server does not answer")
    with page.expect_event("requestfailed", lambda request: "images/59/" in request.url):
        page.keyboard.press("End")
    servers[0].start(photos)
    expect(page.locator(".tile")).to_have_count(72)
    expect(page.locator('[data-id="59"] img')).to_have_js_property("naturalWidth", 96)
    expect(page.get_by_role("status")).to_be_empty()

    servers[0].stop()
    page.locator(".pick").last.click()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("Is lookalike serve still running?")
    servers[0].start(photos)
    expect(page.get_by_role("heading", name="Similar images")).to_be_visible()


def test_a_failed_action_is_reported_and_a_restart_asks_for_the_token_again(visit, photos, servers):
    page = visit(photos, "open=3", Access(TOKEN), serving={"originals": True})
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    sign_in(page)
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 96)
    servers[0].stop()
    page.get_by_role("link", name="Download").click()
    expect(page.locator(".toast")).to_contain_text("The server does not answer")
    servers[0].start(photos, Access(TOKEN))
    sign_in(page)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("dialog").locator("code")).to_have_text(photos.keys()[4])


def test_a_changed_index_is_offered_in_view_and_its_new_method_appears(visit, build, tmp_path):
    keys = write_photos(tmp_path / "files", range(30))
    page = visit(collection := build(tmp_path / "files"), viewport={"width": 400, "height": 400})
    page.locator(".tile").last.scroll_into_view_if_needed()
    scrolled, old = page.evaluate("scrollY"), collection[keys[0]].id
    write_photo(tmp_path / "files" / "astronaut" / "000.jpg", 99)
    with ThreadPoolExecutor(1) as executor:
        collection.add(tmp_path / "files", executor=executor)
        collection.add_method("som-dwt", executor=executor)
    page.wait_for_function("() => !document.querySelector('[href*=map]').hidden")
    expect(page.get_by_role("button", name="Refresh")).to_be_in_viewport()
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator(f'[data-id="{old}"]')).to_have_count(0)
    expect(page.locator(".tile")).to_have_count(30)
    assert page.evaluate("scrollY") == scrolled > 0

    page.evaluate("fragment => location.hash = fragment", f"id=3&like={old}.4")
    expect(page.locator(".tile")).to_have_count(29)
    assert page.evaluate("location.hash") == "#id=3&like=4"


def test_suggested_commands_name_the_served_index(visit, tmp_path):
    path = tmp_path / "Ann's $photos; 2021.index"
    page = visit(Collection.create(path, ["histogram"]))
    for fragment, start, rest in [
        ("", "This index is empty", ["FOLDER"]),
        ("text=cat", "Searching by words", ["--method", "semantic"]),
    ]:
        page.evaluate("fragment => location.hash = fragment", fragment)
        command = page.locator(".notice", has_text=start).locator("code").last.text_content()
        assert shlex.split(command) == ["lookalike", "index", "--index", str(path), *rest]


def test_a_command_in_a_message_of_the_servers_is_set_as_code(visit, tmp_path):
    collection = Collection.create(tmp_path / "Ann's photos.index", ["histogram"])
    with ThreadPoolExecutor(1) as executor:
        collection.add(write_photo(tmp_path / "a.jpg", 0), executor=executor)
    command = visit(collection, "view=map").get_by_role("alert").locator("code").text_content()
    assert shlex.split(command) == [
        "lookalike",
        "index",
        "--index",
        str(collection.path),
        "--method",
        "som-dwt",
    ]


def test_by_another_name_than_localhost_all_works_without_a_secure_context(visit, photos, tmp_path):
    page = visit(photos, "open=3", Access(TOKEN, frozenset({"photos.test"})), host="photos.test")
    assert page.evaluate("[isSecureContext, navigator.clipboard, crypto.subtle]") == [False, None, None]
    sign_in(page)
    page.get_by_role("button", name="Copy the path").click()
    page.get_by_role("button", name="Close").click()
    page.get_by_role("searchbox").press("ControlOrMeta+V")
    expect(page.get_by_role("searchbox")).to_have_value(photos.keys()[3])

    page.set_input_files("input[type=file]", write_photo(tmp_path / "query.jpg", 200))
    expect(page.get_by_role("heading", name="Similar images")).to_be_visible()
    page.reload()
    expect(page.locator(".region img")).to_have_js_property("naturalWidth", 96)

    page.get_by_role("button", name="Sign out").click()
    expect(page.locator(".tile")).to_have_count(0)
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.context.cookies() == []
