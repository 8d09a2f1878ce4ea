"""The page in a stock Firefox, driven by Marionette, and reached by a name that gives no secure context."""

import json
import shutil
import subprocess

import pytest
from marionette_driver import By, Wait, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from films import shots, write_video
from lookalike.web import Access
from photos import jpeg, write_photo

PATIENCE = 60  # seconds; only a failing test waits that long
HOST, TOKEN = "photos.test", "correct-horse-battery"
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.localDomains": HOST,
    # Firefox calls home as it starts. It is told not to, and can look up no other name.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.security.https_first": False,
    "browser.download.folderList": 2,
    "fission.autostart": False,  # fewer processes to start
    "dom.ipc.processPrelaunch.enabled": False,
}


class Tab:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def until(self, condition):
        passing = (errors.JavascriptException, errors.StaleElementException, errors.NoSuchElementException)
        return Wait(self.driver, PATIENCE, 0.05, passing).until(lambda _: condition())

    def value(self, expression):
        return self.driver.execute_script(
            f"const $ = (it) => document.querySelector(it); return {expression}"
        )

    def expect(self, expression, expected):
        self.until(lambda: self.value(expression) == expected)

    def find(self, selector):
        return self.until(lambda: self.driver.find_element(By.CSS_SELECTOR, selector))

    def expect_hits(self, hits):
        self.expect(
            "[...document.querySelectorAll('.tile')].map((it) => +it.dataset.id)", [hit.id for hit in hits]
        )


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("there is no `firefox-esr` or `firefox` on PATH")
    profile, downloads = tmp_path_factory.mktemp("firefox"), tmp_path_factory.mktemp("downloads")
    preferences = PREFERENCES | {"browser.download.dir": str(downloads)}
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    )
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = Wait(None, PATIENCE, 0.05, FileNotFoundError).until(lambda _: announced.read_text())
            driver = Marionette("127.0.0.1", int(port))
            driver.start_session({"strictFileInteractability": False})
            yield Tab(driver, downloads)
            driver.delete_session()
        finally:
            process.kill()


@pytest.fixture
def open_tab(firefox, listen):
    def sign_in(collection, fragment=""):
        url = listen(collection, Access(TOKEN, frozenset({HOST})), originals=True)
        firefox.driver.navigate(f"{url.replace('127.0.0.1', HOST)}#{fragment}")
        assert firefox.value("[window.isSecureContext, navigator.clipboard]") == [False, None]
        firefox.find("[type=password]").send_keys(TOKEN, Keys.ENTER)
        return firefox

    yield sign_in
    firefox.driver.navigate("about:blank")


def test_an_upload_is_searched_steered_and_kept_over_a_reload(open_tab, photos, tmp_path):
    tab = open_tab(photos)
    tab.expect("$('.tile img').naturalWidth > 0", True)
    tab.find("[type=file]").send_keys(str(write_photo(tmp_path / "query.jpg", 200)))
    hits = photos.search(jpeg(200), 60)
    tab.expect("+$('.results .tile').dataset.id", hits[0].id)
    (tmp_path / "query.jpg").unlink()
    tab.find(f'[data-id="{hits[2].id}"] .pick').send_keys("+")
    tab.find(".marks .like a")
    tab.driver.refresh()
    tab.find(".marks .like a")
    tab.find(".tile:last-child .pick").send_keys(Keys.END)
    tab.expect_hits(photos.search(jpeg(200), 72, like=[hits[2].key]))


def test_the_viewer_steps_copies_and_leaves_the_place_as_it_was(open_tab, photos):
    tab = open_tab(photos)
    tab.find('[data-id="59"] .pick').send_keys(" ")
    tab.find(".viewer .next:not([hidden])").click()
    tab.expect("$('.path code').textContent", photos.keys()[60])
    tab.find(".path button").click()
    tab.find(".viewer").send_keys(Keys.ESCAPE)
    tab.expect("document.activeElement.dataset.focus", "tile 60")
    scrolled = tab.value("window.scrollY")
    tab.driver.refresh()
    tab.expect("$('.tile') && window.scrollY", scrolled)
    assert scrolled > 0
    tab.find("[type=search]").send_keys(Keys.CONTROL, "v")
    tab.expect("$('[type=search]').value", photos.keys()[60])


def test_a_video_plays_from_its_moment_and_is_saved(open_tab, build, tmp_path):
    write_video(video := tmp_path / "files" / "a.webm", shots([0, 1, 2]), codec="libvpx-vp9")
    write_photo(tmp_path / "files" / "still.jpg", 2)
    tab = open_tab(build(tmp_path / "files"), "id=0&open=1")
    tab.find("button.play").click()
    tab.expect("$('video').ended", True)
    assert tab.value("$('video').played.start(0)") == pytest.approx(2, abs=0.2)
    tab.find("a[download]").click()
    saved = tab.downloads / "a.webm"
    tab.until(lambda: saved.exists() and saved.read_bytes() == video.read_bytes())
