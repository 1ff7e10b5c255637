"""Real browsers on the library page. HARKEN_SCREENSHOTS names a folder for their pictures."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers import clip, encode, silence
from sound_server import pulseaudio

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
_TIMEOUT = 30_000  # milliseconds
expect.set_options(timeout=_TIMEOUT)

MARKUP = "<img src=x onerror=alert(1)>"
SIZES = {"desktop": {"width": 1100, "height": 720}, "phone": {"width": 375, "height": 700}}
_FIREFOX = {"network.dns.disabled": True}
_FIREFOX |= {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
_FIREFOX |= {"media.autoplay.default": 0}


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request, tmp_path_factory):
    names = {"chromium": ("chromium", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
    if not (program := next(filter(None, map(shutil.which, names[request.param])), None)):
        pytest.skip(f"needs the package {names[request.param][0]}")
    voice = tmp_path_factory.mktemp("microphone") / "voice.wav"
    voice.write_bytes(encode(np.concatenate([silence(0.5), clip("b"), silence(1)])))
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags += [f"--use-file-for-fake-audio-capture={voice}", "--disable-audio-output"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_api.sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=program, args=flags)
            return
        with pulseaudio() as (_, speakers):  # without any, Firefox processes no sound
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program,
                firefox_user_prefs=_FIREFOX,
                env={**os.environ, **speakers},
            )


@pytest.fixture(params=["desktop", pytest.param("phone", marks=pytest.mark.slow)])
def page(request, browser):
    """Fails the test on an error in a script, or a request for anything from elsewhere."""
    context, faults = browser.new_context(viewport=SIZES[request.param]), []
    context.set_default_timeout(_TIMEOUT)
    opened = context.new_page()
    opened.on("pageerror", lambda error: _is_handled(error) or faults.append(error))
    opened.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
    opened.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
    opened.on("dialog", lambda dialog: dialog.accept())
    yield opened
    context.close()
    assert not faults, faults


def _is_handled(error):
    """Firefox reports an aborted request, a closed socket and refusals that the page shows."""
    signs = ("ws://127.0.0.1:", "Cannot undo that", "The server is not answering")
    return error.name == "AbortError" or any(sign in error.message for sign in signs)


def look(page, name):
    """The view fits its width, and axe finds nothing serious in it."""
    from axe_playwright_python.sync_playwright import Axe

    width = page.viewport_size["width"]
    if folder := os.environ.get("HARKEN_SCREENSHOTS"):
        kind = page.context.browser.browser_type.name
        page.screenshot(path=Path(folder, f"{name}-{kind}-{width}.png"))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert not serious, [(each["id"], each["nodes"][0]["html"]) for each in serious]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def answer(page, text):
    page.locator("dialog input").fill(text)
    page.keyboard.press("Enter")
