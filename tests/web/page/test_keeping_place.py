"""The reader's place outlasts Back, reload and marks, and a click lands where it was aimed."""

import re

from playwright.sync_api import expect


def shown_path(page):
    return page.get_by_role("dialog").locator(".path code")


def test_the_viewer_steps_beyond_what_the_grid_has_loaded(visit, photos):
    page, keys = visit(photos, "open=58", viewport={"width": 300, "height": 400}), photos.keys()
    page.get_by_role("button", name="Next").click(click_count=3)
    expect(shown_path(page)).to_have_text(keys[61])

    page = visit(photos, "open=66", viewport={"width": 300, "height": 400})
    page.get_by_role("button", name="Previous").click()
    expect(shown_path(page)).to_have_text(keys[65])
    expect(page.locator(".tile")).to_have_count(60)

    hits = photos.search(keys[3], 70, exclude=[keys[3]])
    page.goto(f"{page.url.partition('#')[0]}#id=3&open={hits[64].id}")
    expect(page.locator(".tile")).to_have_count(71)
    page.get_by_role("button", name="Next").click()
    expect(page).to_have_url(re.compile(f"open={hits[65].id}$"))


def test_back_finds_the_place_after_a_reload_and_after_find_similar(visit, photos):
    page = visit(photos, viewport={"width": 400, "height": 400})
    page.locator(".tile").last.scroll_into_view_if_needed()
    page.locator('[data-id="70"] .open').click()
    page.get_by_role("link", name="Find similar").wait_for()
    scrolled = page.evaluate("scrollY")
    page.get_by_role("link", name="Find similar").click()
    expect(page.get_by_role("heading", name="Similar images")).to_be_visible()
    page.reload()
    page.go_back()
    expect(shown_path(page)).to_have_text(photos.keys()[70])
    page.go_back()
    expect(page.locator('[data-id="70"] .pick')).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0


def test_back_finds_the_place_after_a_visit_to_the_collection(visit, photos):
    page = visit(photos, "id=3", viewport={"width": 900, "height": 400})
    page.locator(".tile").nth(30).scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    page.get_by_role("link", name="Collection").evaluate("link => link.click()")  # without scrolling to it
    expect(page.get_by_role("heading", name="Collection")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="Similar images")).to_be_visible()
    assert page.evaluate("scrollY") == scrolled > 0


def test_the_menu_of_methods_follows_back(visit, photos):
    page = visit(photos, "id=3")
    page.get_by_label("Method").first.select_option("som-dwt")
    expect(page.locator(".purposes")).to_contain_text("som-dwt")
    page.go_back()
    expect(page.locator(".purposes")).to_contain_text("histogram The same colours")
    expect(page.locator("[name=method]")).to_have_value("histogram")

    page.route("**/api/search", lambda route: "som-dwt" in route.request.post_data or route.continue_())
    with page.expect_request("**/api/search"):  # which gets no answer
        page.get_by_label("Method").first.select_option("som-dwt")
    page.go_back()
    expect(page.locator("[name=method]")).to_have_value("histogram")


def test_a_mark_past_the_first_page_keeps_the_place_and_the_focus(visit, photos):
    page = visit(photos, "id=3", viewport={"width": 700, "height": 400})
    page.locator(".tile").last.scroll_into_view_if_needed()
    page.locator(".pick").nth(64).press("-")
    scrolled = page.evaluate("scrollY")
    expect(page.locator(".marks .unlike a")).to_have_count(1)
    expect(page.locator(".tile")).to_have_count(70)
    expect(page.locator(".pick").nth(64)).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0


def test_marks_count_while_the_results_are_on_their_way_and_a_double_click_is_one(visit, photos):
    page, held = visit(photos, "id=3"), []
    first, second = (page.locator(".tile").nth(at).get_attribute("data-id") for at in (1, 2))
    page.route("**/api/search", lambda route: held.append(route))
    page.locator(f'[data-id="{first}"] .like').click()
    page.locator(f'[data-id="{second}"] .unlike').dblclick()
    expect(page.locator(".tile [data-set]")).to_have_count(2)
    assert page.url.endswith(f"#id=3&like={first}&unlike={second}")


def test_the_second_half_of_a_double_click_presses_nothing_that_has_moved_under_it(visit, photos):
    page = visit(photos, "id=3")
    page.locator(".tile .unlike").first.click()
    expect(page.locator(".marks .unlike a")).to_have_count(1)
    marked = page.url
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("location.href") == marked
