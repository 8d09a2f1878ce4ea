"""Small screens and fingers."""

import re

from playwright.sync_api import expect

from photos import jpeg

UPRIGHT = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
SIDEWAYS = {"width": 740, "height": 360}


def touch(page, *gestures):
    """Each gesture is a finger's path. They are stamped 0.1 s apart, however slow the machine."""
    session, start = page.context.new_cdp_session(page), page.evaluate("Date.now() / 1000")
    for number, (first, *rest) in enumerate(gestures):
        events = [("touchStart", [first]), *(("touchMove", [point]) for point in rest), ("touchEnd", [])]
        for at, (kind, points) in enumerate(events):
            fingers = [{"x": x, "y": y} for x, y in points]
            stamp = start + 0.1 * number + 0.01 * at
            session.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers, "timestamp": stamp}
            )
        yield


def test_the_viewer_suits_a_phone_either_way_up(visit, photos, folder):
    large = photos[folder / "large.jpg"].id
    page = visit(photos, f"id=3&open={large}", **UPRIGHT)
    expect(page.get_by_role("link", name="Less like this").last).to_be_in_viewport(ratio=1)
    page.set_viewport_size(SIDEWAYS)
    expect(page.locator(".frame")).to_have_js_property("offsetHeight", 360)
    page.get_by_role("dialog").get_by_role("link", name="More like this").tap()
    expect(page.get_by_text("More like this: large.jpg")).to_be_in_viewport()
    expect(page.locator(f'[data-id="{large}"] .like')).to_be_visible()


def test_a_swipe_steps(visit, photos):
    page = visit(photos, "open=5", **UPRIGHT)
    expect(page.get_by_role("button", name="Next")).to_be_visible()
    list(touch(page, [(280, 120), (200, 125), (100, 130)]))
    expect(page.locator(".path code")).to_have_text(photos.keys()[6])


def test_a_double_tap_on_close_presses_nothing_beneath(visit, photos):
    page = visit(photos, "open=5", **UPRIGHT)
    close = page.get_by_role("button", name="Close").bounding_box()
    point = (close["x"] + close["width"] / 2, close["y"] + close["height"] / 2)
    for _ in touch(page, [point], [point]):
        expect(page.get_by_role("dialog")).to_be_hidden()
        assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).text", point) == "Duplicates"
    page.get_by_role("button", name="Filter").tap()
    expect(page.get_by_role("dialog")).to_be_visible()
    expect(page).not_to_have_url(re.compile("duplicates"))


def test_a_long_name_is_cut_in_its_middle(visit, build):
    name = "Summer holiday at the seaside with all the family " * 5 + "(copy).jpg"
    page = visit(build({name: jpeg(0), "other": jpeg(1)}), "id=1&open=0", **UPRIGHT)
    expect(page.get_by_role("dialog").get_by_role("link", name="Less like this")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Find similar").tap()
    expect(page.locator(".about").get_by_text("(copy).jpg")).to_be_in_viewport(ratio=1)
    assert page.locator(".about .shortened > span").first.evaluate(
        "start => start.scrollWidth > start.clientWidth"
    )
