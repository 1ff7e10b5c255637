"""The page's list, uploads, microphone and search."""

import base64
import re
from pathlib import Path

import browsers
from browsers import MARKUP, answer, expect, look, press
from helpers import clip_path
from service import RECORDINGS
from stored_library import add, opened

browser, page = browsers.browser, browsers.page

# Only a real drag can carry a folder, so this one is made of objects with the same interface.
DROP_FOLDER = """(files) => {
    const entry = ([name, content]) => ({name, file: (take) =>
        take(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name))});
    const folder = (name, ...batches) => ({name, isDirectory: true,
        createReader: () => ({readEntries: (take) => take(batches.shift() ?? [])})});
    const [first, ...rest] = files.map(entry);
    const item = {kind: "file", getAsFile() {},
        webkitGetAsEntry: () => folder("calls", [first], [folder("old", rest)])};
    dispatchEvent(Object.assign(new Event("drop"), {dataTransfer: {items: [item]}}));
}"""


def names(page):
    return page.locator("#recordings .name")


def test_signing_in_uploading_and_signing_out(page, start):
    server = start("serve", key="a-test-key")
    page.goto(server.url)
    answer(page, "wrong")
    expect(page.get_by_text("That key was not accepted.")).to_be_visible()
    look(page, "sign-in")
    server.kill()
    answer(page, "a-test-key")
    expect(page.locator("dialog")).to_contain_text("The server is not answering.")
    server.restart()
    answer(page, "a-test-key")
    expect(page.get_by_text("Nothing here yet")).to_be_visible()

    page.get_by_label("Language").select_option(label="English")
    page.get_by_label("Speakers").select_option(label="1")
    page.get_by_label("Hotwords").fill("Kinder, Fluss")
    page.reload()
    expect(page.get_by_label("Hotwords")).to_have_value("Kinder, Fluss")
    expect(page.get_by_label("Language")).to_have_value("en")
    assert (
        page.locator("#options").bounding_box()["y"] < page.locator("#choose").bounding_box()["y"]
    )

    content = base64.b64encode(clip_path("thanks").read_bytes()).decode()
    dropped = ['Q3 "plan".flac', f"{MARKUP}.flac", "notes.txt", ".hidden.flac"]
    page.evaluate(DROP_FOLDER, [[name, content] for name in dropped])
    page.locator("#files").set_input_files(Path(__file__))
    expect(page.locator("#uploads")).to_contain_text("not an audio or video file")
    expect(page.locator("#recordings .muted")).to_have_text(
        [re.compile("English · 1 speaker · tiny · .*\\d:\\d\\d")] * 2
    )
    assert sorted(names(page).all_inner_texts()) == sorted(dropped[:2])
    look(page, "library")
    assert page.locator("main img").count() == 0

    press(page, "Sign out")
    expect(page.get_by_text("This server needs its API key.")).to_be_visible()
    page.reload()
    expect(page.get_by_text("This server needs its API key.")).to_be_visible()
    page.locator("#files").set_input_files(clip_path("word"))
    expect(page.locator("dialog")).to_contain_text("will be added")
    answer(page, "a-test-key")
    expect(page.locator("#recordings li", has_text="word.flac")).to_contain_text("1 speaker")


def test_an_upload_waits_for_the_server_with_its_first_options_or_is_cancelled(page, start):
    server = start("serve", "--max-queue=1")
    page.goto(server.url)
    page.get_by_label("Speakers").select_option("auto")
    server.kill()
    page.locator("#files").set_input_files([clip_path("word"), clip_path("a")])
    expect(page.locator("#offline")).to_be_visible()
    page.locator("#uploads li", has_text="a.flac").get_by_role("button", name="Cancel").click()
    page.get_by_label("Speakers").select_option("")
    with opened(server) as engine:
        add(engine, "aa", [], status="queued")
    server.restart()
    expect(page.locator("#uploads")).to_contain_text("queue is at its limit")
    server.act("aa", "cancel")
    page.locator("#uploads").get_by_role("button", name="Retry").click()
    expect(names(page)).to_have_text(["word.flac", "aa"])
    expect(page.locator("#recordings")).to_contain_text("1 speaker")
    expect(page.locator("#offline")).to_be_hidden()


def test_a_recording_survives_a_reload_and_a_server_that_is_down(page, start, browser):
    server = start("serve")
    page.goto(server.url)
    press(page, "Record")
    expect(page.locator("#live-time")).to_have_text("0:02")
    page.reload()
    expect(names(page)).to_contain_text(["Recording 2"])

    server.kill()
    press(page, "Record")
    expect(page.locator("#live-fault")).to_contain_text("The server is not answering")
    server.restart()
    expect(page.locator("#live-fault")).to_be_empty()
    if browser.browser_type.name == "chromium":  # Firefox's stand-in microphone gives only a tone
        expect(page.locator("#confirmed")).to_contain_text("office")
    names(page).click()
    expect(page.get_by_role("button", name="Stop and save")).to_be_in_viewport()
    look(page, "microphone")
    server.kill()
    press(page, "Stop and save")
    expect(page.get_by_role("button", name="Download", exact=True)).to_be_visible()
    press(page, "Discard")
    page.keyboard.press("Enter")
    page.goto("about:blank")
    server.restart()
    page.goto(server.url)
    expect(names(page)).to_have_count(2)
    expect(page.locator("#uploads li")).to_have_count(0)
    durations = [job["duration"] for job in server.http.get(RECORDINGS).json()["data"]]
    assert durations[0] > 2 and 1.8 < durations[1] < 10


def test_a_denied_microphone_says_how_to_allow_it(page, server):
    page.goto(server.url)
    page.evaluate(
        "void (navigator.mediaDevices.getUserMedia = () =>"
        "Promise.reject(new DOMException('Permission denied', 'NotAllowedError')))"
    )
    press(page, "Record")
    expect(page.locator("dialog")).to_contain_text("address bar")


def test_a_jobs_buttons_stay_put_and_ignore_a_second_click(page, start, ten_minutes):
    server = start("serve")
    id = server.submit(ten_minutes)
    page.goto(server.url)
    button = page.get_by_role("button", name="Cancel").element_handle()
    button.focus()
    expect(page.locator("#recordings")).to_contain_text(re.compile(r"Transcribing, [1-9]"))
    assert button.evaluate("button => button === document.activeElement")
    button.dblclick(delay=150)
    expect(page.get_by_role("button", name="Retry")).to_be_focused()
    assert server.job(id)["status"] == "cancelled" and not page.locator("dialog").count()
    page.wait_for_timeout(600)
    button.dblclick(delay=150)
    names(page).click()
    expect(page.locator("#job")).to_contain_text("Transcribing")
    page.get_by_text("More", exact=True).click()
    expect(page.get_by_role("button", name="Download the upload")).to_be_visible()
    server.http.delete(f"{RECORDINGS}/{id}")
    expect(page.locator("#notice")).to_contain_text("not in the library")
    page.goto(f"{server.url}/#/recording?id=no/such")
    expect(page.locator("#notice")).to_contain_text("not in the library")


def test_the_list_and_the_search_keep_their_place_in_the_address(page, start):
    server = start("serve")
    with opened(server) as engine:
        for number in range(120):
            add(engine, f"{number:04x}", [f"The Söhne ran, number {number}."], f"Talk {number}")
        add(engine, "aa", [], "Quiet " + "long" * 30, warnings=["cut off"])
        add(engine, "bb", [], "Broken", status="failed")
    page.goto(server.url)
    expect(page.locator("#recordings li").nth(1)).to_contain_text(re.compile("No speech.*Cut off"))
    look(page, "list")
    page.get_by_label("Status").select_option("done")
    page.get_by_label("Order").select_option("oldest")
    page.get_by_label("Filter by name or speaker").fill("talk 11")
    expect(page).to_have_url(re.compile(r"q=talk\+11"))
    page.reload()
    expect(page.locator("#counts")).to_contain_text("11 of 122 recordings")
    expect(names(page).first).to_have_text("Talk 11")

    page.goto(f"{server.url}/#/")
    page.get_by_role("link", name="Next").click()
    expect(page).to_have_url(re.compile("page=2"))
    page.locator("#files").set_input_files(clip_path("word"))
    expect(names(page).first).to_have_text("word.flac")

    search = page.get_by_role("searchbox")
    search.fill("broken")
    expect(page.locator("#hits b")).to_have_text(["Broken"])
    search.fill("sohne")
    expect(page.locator("#hits mark").first).to_have_text("Söhne")
    look(page, "search")
    press(page, "Show more")
    hit = page.locator("#hits a", has_text="number 20.")
    hit.click()
    expect(page.locator("#name")).to_have_text("Talk 20")
    page.go_back()
    expect(hit).to_be_in_viewport()

    server.kill()
    search.fill("number 7")
    expect(page.locator("#found")).to_have_text("The server is not answering.")
    expect(page.locator("#hits a")).to_have_count(0)
    server.restart()
    expect(page.locator("#found")).to_have_text("1 match")
