"""The library page in Chromium. HARKEN_SCREENSHOTS names a folder for pictures of each step."""

import base64
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers import clip, clip_path, encode, silence
from service import PATIENCE, RECORDINGS

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

DESKTOP, PHONE = {"width": 1000, "height": 640}, {"width": 375, "height": 700}
MARKUP = "<img src=x onerror=alert(1)>"
DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""

expect.set_options(timeout=1000 * PATIENCE / 4)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium, from the package chromium")
    voice = tmp_path_factory.mktemp("microphone") / "voice.wav"
    voice.write_bytes(encode(np.concatenate([silence(0.5), clip("b"), silence(1)])))
    fakes = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    fakes += [f"--use-file-for-fake-audio-capture={voice}", "--disable-audio-output"]
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_api.sync_playwright() as playwright:
        arguments = [*fakes, offline, "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def page(browser):
    """Fails the test on an error in a script, or a request for anything from elsewhere."""
    opened, faults = browser.new_page(viewport=DESKTOP), []
    opened.set_default_timeout(1000 * PATIENCE / 4)
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
    opened.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
    yield opened
    opened.close()
    assert not faults


def look(page, name):
    for size, viewport in (("phone", PHONE), ("desktop", DESKTOP)):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        if folder := os.environ.get("HARKEN_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size}.png"))


def position(page):
    return page.evaluate("document.getElementById('audio').currentTime")


def answer(page, text):
    page.locator("#answer").fill(text)
    page.keyboard.press("Enter")


def test_a_visit_from_signing_in_to_deleting(page, start, conversation):
    server = start("serve", key="a-test-key")
    page.goto(server.url)
    answer(page, "wrong")
    expect(page.get_by_text("That key was not accepted.")).to_be_visible()
    look(page, "sign-in")
    answer(page, "a-test-key")
    expect(page.get_by_text("Nothing here yet")).to_be_visible()

    page.get_by_label("Label speakers").check()
    page.evaluate(DROP, [f"{MARKUP}.wav", base64.b64encode(conversation).decode()])
    page.locator("#files").set_input_files([clip_path("numbers"), Path(__file__)])
    expect(page.locator("#uploads")).to_contain_text("not an audio or video file")
    expect(page.locator("#recordings a")).to_have_text(["numbers.flac", f"{MARKUP}.wav"])

    page.get_by_role("button", name="Record", exact=True).click()
    expect(page.locator("#confirmed")).to_contain_text("office")
    look(page, "library")
    page.get_by_role("button", name="Stop and save").click()
    expect(page.locator("#recordings a").first).to_contain_text("Recording 2")

    page.get_by_role("searchbox").fill("office")
    expect(page.locator("#hits h2")).to_have_text([re.compile("Recording 2"), f"{MARKUP}.wav"])
    look(page, "search")
    page.locator("#hits a").last.click()
    expect(page.locator(".current")).to_have_text("Please")

    id = server.search("children")[0]["recording"]
    words = [word for s in server.export(id).json()["segments"] for word in s["words"]]
    page.locator(".word", has_text="project").click()
    (spoken,) = (word for word in words if word["word"] == " project")
    assert position(page) == pytest.approx(spoken["start"], abs=0.01)
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".paragraph").last.locator(".current")).to_be_visible()
    page.get_by_role("button", name="Pause").click()

    page.get_by_role("button", name="SPEAKER_00").first.click()
    answer(page, MARKUP)
    expect(page.locator(".speaker")).to_have_text([MARKUP, "SPEAKER_01", MARKUP])
    page.reload()
    expect(page.locator(".speaker")).to_have_text([MARKUP, "SPEAKER_01", MARKUP])
    page.get_by_text("Export").click()
    look(page, "recording")
    with page.expect_download() as download:
        page.get_by_role("link", name=".txt").click()
    assert Path(download.value.path()).read_text().startswith(f"[{MARKUP}]: The children")
    assert page.locator("main img").count() == 0

    page.get_by_role("button", name="Delete", exact=True).click()
    page.locator("#agree").click()
    expect(page.locator("#counts")).to_have_text("2 recordings")


def test_ten_hours_make_elements_only_for_the_words_in_view(page, server):
    id = server.submit(clip_path("word"))
    server.wait(id)
    segments = []
    for start in range(0, 36000, 4):
        words = [{"word": f" <w{start}.{n}>", "start": start + 0.4 * n} for n in range(10)]
        text = "".join(word["word"] for word in words)
        segments.append({"start": start, "end": start + 4, "text": text, "words": words})
    transcript = f"{server.url}{RECORDINGS}/{id}/transcript"
    page.route(transcript, lambda route: route.fulfill(json={"segments": segments}))

    page.goto(f"{server.url}/#/recording?id={id}&t=30000")
    expect(page.locator(".current")).to_have_text("<w30000.0>")
    expect(page.locator(".current")).to_be_in_viewport()
    assert page.locator(".word").count() < 2000
