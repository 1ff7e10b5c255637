"""The page with given texts: gaps, other scripts, and the details of editing and playing."""

import json
import os
import re

import pytest

import browsers
from browsers import answer, expect, look, press
from harken import DroppedRange
from helpers import Sound, clip, clip_path, mux
from real_parts import nginx
from service import RECORDINGS, until
from stored_library import add, add_with_audio, opened, segment
from test_page_recording import (
    click_word,
    expect_highlighted,
    position,
    retype,
    saved,
    visit,
    wait_for,
)

browser, page = browsers.browser, browsers.page

FAULT = {"status": 500, "json": {"error": {"message": "something broke"}}}
DROP = """() => dispatchEvent(Object.assign(new Event("drop"), {dataTransfer: {items: [
    {kind: "file", webkitGetAsEntry() {}, getAsFile: () => new File(["text"], "text.wav")}]}}))"""


@pytest.fixture
def show(page, server):
    """Opens a recording that has the given text."""
    id = os.urandom(4).hex()
    yield lambda segments, **more: visit(page, server, add_with_audio(server, id, segments, **more))
    server.http.delete(f"{RECORDINGS}/{id}")


def gap(start, end):
    return DroppedRange(start, end, "the text was only a guess", option="logprob_threshold")


def more(page, name):
    page.get_by_text("More", exact=True).click()
    press(page, name)


def test_a_gap_is_a_place_to_listen_and_type(page, server, show):
    notes = [f"damaged data at 0:00:0{n}.50 was skipped; `harken doctor` knows" for n in range(9)]
    segments = [segment(0, "Before it.", "A"), segment(9, "After it.", "B")]
    id = show(segments, dropped=[gap(3, 3.4), gap(12, 14)], warnings=notes)
    expect(page.locator("#transcript > *")).to_contain_text(["Before", "0:03", "After", "0:12"])
    assert not re.search("logprob|harken doctor", page.locator("#recording").text_content())
    assert page.locator("#warnings").bounding_box()["height"] < 60
    look(page, "gaps")
    press(page, "Next gap (2)")
    page.keyboard.press("Enter")
    wait_for(page, "media.paused && media.currentTime", lambda time: time >= 3.9)
    press(page, "Type")
    page.keyboard.type("Zebras graze.")
    assert saved(page, server, id).count("Zebras graze.") == 1
    expect(page.locator(".gap")).to_contain_text(["0:12"])
    result = server.export(id).json()
    assert [each["start"] for each in result["dropped"]] == [12]
    assert 3 <= result["segments"][1]["start"] < result["segments"][1]["end"] <= 3.4
    page.locator("#note-count").click()
    page.locator("#notes button").nth(7).click()
    assert position(page) >= 7.5
    page.get_by_role("link", name="Library").click()
    expect(page.locator("#recordings li", has_text=id)).to_contain_text("1 gap · Damaged data")


def test_a_recording_with_only_a_gap_can_be_typed_in_and_found(page, server, show):
    id = show([], dropped=[gap(1, 3)])
    press(page, "Type")
    page.keyboard.type("Quokkas")
    assert saved(page, server, id).strip() == "Quokkas"
    expect(page.locator(".gap")).to_have_count(0)
    assert [hit["recording"] for hit in server.search("quokka")] == [id]


def test_arabic_runs_from_the_right_even_after_a_latin_name(page, show):
    texts = ["iPhone هو هاتف جديد من الشركة.", "مرحبا بكم في البرنامج!", "We say مرحبا here."]
    show([segment(9 * n, text, "أحمد") for n, text in enumerate(texts)], language="ar", name="لقاء")
    found = page.locator(".text").evaluate_all("all => all.map((p) => `${p.dir} ${p.lang}`)")
    assert found == ["rtl ar", "rtl ar", "ltr ar"]
    look(page, "arabic")
    page.get_by_role("searchbox").fill("هاتف")
    expect(page.locator("#hits p[lang=ar][dir=rtl]")).to_have_count(1)


def test_each_turn_has_its_own_language(page, server, show):
    texts = {"ja": "東京です。", "de": "Guten Morgen zusammen."}
    id = show(
        [segment(9 * n, texts[code], code, language=code) for n, code in enumerate(texts)],
        language="ja",
    )
    press(page, "Edit")
    retype(page, "Morgen", "Abend")
    assert "Abend" in saved(page, server, id)
    page.reload()
    expect(page.locator(".text:lang(ja)")).to_have_text(["東京です。"])
    expect(page.locator(".text:lang(de)")).to_have_text(["Guten Abend zusammen."])


def test_a_speaker_keeps_name_and_colour_while_without_words(page, server, show):
    id = show([segment(9 * n, "Yes.", label) for n, label in enumerate("ABC")])
    server.http.patch(f"{RECORDINGS}/{id}", json={"speakers": {"B": "Bea"}})
    page.reload()
    press(page, "Edit")
    hues = "all => all.map((label) => label.style.getPropertyValue('--hue'))"
    before = page.locator(".speaker").evaluate_all(hues)
    page.locator(".text").nth(1).fill("")
    assert "Bea" not in saved(page, server, id)
    expect(page.locator("#facts")).to_contain_text("2 speakers")
    expect(page.locator(".speaker")).to_have_text(["A", "Bea", "C"])
    assert page.locator(".speaker").evaluate_all(hues) == before
    press(page, "Undo")
    expect(page.locator("#facts")).to_contain_text("3 speakers")
    assert "Bea" in saved(page, server, id)


def test_japanese_is_marked_joined_and_typed_with_an_input_method(page, server, show, browser):
    id = show([segment(0, "東京です。"), segment(20, "京都です。")], language="ja")
    expect(page.locator(".text:lang(ja)")).to_have_count(2)
    press(page, "Edit")
    page.locator(".text").last.focus()
    page.keyboard.press("Backspace")
    expect(page.locator(".text")).to_have_text(["東京です。京都です。"])
    if browser.browser_type.name == "chromium":  # only it lets a test compose
        method = page.context.new_cdp_session(page)
        for text in ("つ", "つぎは"):
            ends = {"selectionStart": len(text), "selectionEnd": len(text)}
            method.send("Input.imeSetComposition", {"text": text, **ends})
            assert text in saved(page, server, id)
    page.keyboard.insert_text("次は")
    expect(page.locator(".text")).to_have_text(["東京です。次は京都です。"])
    assert "次は" in saved(page, server, id) and "つ" not in server.export(id, "txt").text


def test_pasting_paragraphs_crossing_turns_and_replacing_once(page, server, show):
    id = show(["One cat."])
    page.evaluate(
        """() => void (document.oncopy = (event) => {
            event.clipboardData.setData("text/plain", "\\n\\nTwo.\\nThree");
            event.preventDefault()})"""
    )
    press(page, "Edit")
    page.locator(".text").focus()
    for key in ("Control+a", "Control+c", "End", "Control+v"):
        page.keyboard.press(key)
    page.keyboard.type(".")
    expect(page.locator(".text")).to_have_text(["One cat.", "Two.", "Three."])
    for keys, text in (("ArrowUp", "a"), ("ArrowRight", "b"), ("Home ArrowLeft ArrowUp", "c")):
        for key in keys.split():
            page.keyboard.press(key)
        page.keyboard.type(text)
    press(page, "Find")
    page.get_by_label("Text to find").fill("cat")
    page.get_by_label("Replace with").fill("cats")
    page.locator("#replace-all").dblclick()
    assert saved(page, server, id, "md").strip().split("\n\n")[1:] == [
        "One cats.c",
        "Two.a",
        "bThree.",
    ]


def test_keys_on_a_russian_layout_and_after_a_menu(page, show):
    segments = [segment(0, "first second", "A"), segment(9, "third fourth", "B")]
    segments[0]["words"][1]["probability"] = segments[1]["words"][0]["probability"] = 0.1
    show(segments)
    for word in ("second", "third", "second"):
        page.dispatch_event("#recording", "keydown", {"key": "г", "code": "KeyU"})
        expect_highlighted(page, "current", [word])
    press(page, "B")
    press(page, "Give this turn to A")
    expect(page.locator("#facts")).to_contain_text("1 speaker ")
    press(page, "A")
    expect(page.locator("body > dialog")).not_to_contain_text("to B")
    press(page, "Cancel")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("aria-label", "Pause")
    page.get_by_text("More", exact=True).dblclick()
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")


def test_playing_follows_the_focus_shows_and_a_deletion_stops_it(page, server, show):
    id = show([segment(9 * n, f"Turn {n}", "AB"[n % 2]) for n in range(40)])
    is_clear = """() => {
        const {top, bottom} = document.activeElement.getBoundingClientRect();
        return top >= tools.getBoundingClientRect().bottom
            && bottom <= player.getBoundingClientRect().top}"""
    page.locator(".speaker").first.focus()
    for key in ["Tab"] * 20 + ["Shift+Tab"] * 15:
        page.keyboard.press(key)
        assert page.evaluate(is_clear)
    page.evaluate("scrollTo(0, 1e6)")
    expect(page.locator("#resume")).to_be_visible()
    press(page, "Play")
    expect(page.locator(".text").first).to_be_in_viewport()
    server.http.delete(f"{RECORDINGS}/{id}")
    expect(page.locator("#notice")).to_contain_text("not in the library")
    assert page.evaluate("media.paused")


def test_another_track_is_chosen_and_a_renamed_upload_keeps_its_extension(page, server):
    dubbed = mux([Sound(clip("thanks")), Sound(clip("word"), disposition="default")])
    first = visit(page, server, server.submit(dubbed, "film.mka"))
    expect(page.locator("#notes")).to_contain_text("left out track 0.")
    more(page, "Rename")
    answer(page, "Dr. Who")
    expect(page.locator("#name")).to_have_text("Dr. Who")
    with page.expect_download() as download:
        more(page, "Download the upload")
    assert download.value.suggested_filename == "Dr. Who.mka"
    more(page, "Transcribe again")
    page.get_by_label("Audio track").select_option("0")
    press(page, "Transcribe")
    expect(page.locator("#transcript")).to_contain_text("Thank you")
    for id in (first, page.url.split("=")[-1]):
        server.http.delete(f"{RECORDINGS}/{id}")


@pytest.mark.parametrize("status", ["running", "done"])
def test_an_upload_with_several_tracks_asks_which_and_replaces_only_an_unfinished_job(
    page, server, status
):
    sounds = [Sound(clip("thanks"), language="ger"), Sound(clip("word"), disposition="default")]
    page.goto(server.url)
    page.get_by_label("Hotwords").fill("Quokka")
    file = {"name": "series.mka", "mimeType": "audio/x-matroska", "buffer": mux(sounds)}
    page.locator("#files").set_input_files(file)
    expect(page.get_by_label("Audio track")).to_have_value("1")
    look(page, "tracks")
    server.wait(*server.sql("SELECT id FROM recordings WHERE name = 'series.mka'")[0])
    server.sql("UPDATE recordings SET status = ? WHERE name = 'series.mka'", status)
    page.get_by_label("Audio track").select_option(label="Track 0 · German")
    page.evaluate("addEventListener('uploaded', () => (window.isChosen = true))")
    press(page, "Use this track")
    page.wait_for_function("() => window.isChosen")
    expect(page.locator("#uploads li")).to_have_count(0)
    rows = server.sql(
        "SELECT id, options FROM recordings WHERE name = 'series.mka' ORDER BY created"
    )
    for id, _ in rows:
        server.http.delete(f"{RECORDINGS}/{id}")
    assert len(rows) == (2 if status == "done" else 1)
    stored = rows[-1][1]
    assert json.loads(stored).items() >= {"track": 0, "hotwords": ["Quokka"]}.items()


def test_times_that_are_aligned_after_a_save_reach_the_page(page, server, show):
    def with_estimates(route):
        reply = route.fetch().json()
        for word in reply["passages"]["1"][0]["words"]:
            word[1:3] = word[1] - 5, word[2] - 5
        route.fulfill(json=reply | {"is_aligning": True})

    id = show([segment(0, "Before."), segment(9, "Red green blue.")])
    page.route("**/passages", with_estimates)
    press(page, "Edit")
    retype(page, "green", "grey")
    assert "Red grey blue." in saved(page, server, id)
    press(page, "Edit")
    until(lambda: click_word(page, "Red") or position(page) >= 8.9, "the aligned time", 15)


def test_a_jobs_view_outlasts_a_fault_and_offers_retry_only_if_it_can_help(page, server):
    id = add_with_audio(server, os.urandom(4).hex(), [], status="cancelled")
    server.sql("UPDATE recordings SET duration = 1 WHERE id = ?", id)
    (server.data / "audio" / id).write_bytes(b"no audio")
    page.goto(f"{server.url}/#/recording?id={id}")
    expect(page.locator("#job")).to_contain_text("Cancelled")
    page.route(f"**/recordings/{id}", lambda route: route.fulfill(**FAULT))
    expect(page.locator("#notice")).to_have_text("Something broke.")
    page.unroute(f"**/recordings/{id}")
    press(page, "Retry")
    expect(page.locator("#job")).to_contain_text("Failed")
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)
    server.http.delete(f"{RECORDINGS}/{id}")


def test_a_drop_clears_the_filter_that_has_the_focus(page, server):
    page.goto(server.url)
    page.get_by_label("Filter by name or speaker").fill("nothing")
    page.wait_for_url("**q=nothing")
    page.evaluate(DROP)
    page.wait_for_url("**/#/")
    expect(page.get_by_label("Filter by name or speaker")).to_have_value("")


def test_the_list_outlasts_a_fault_and_explains_a_missing_model(page, server):
    ids = [os.urandom(4).hex() for _ in range(52)]
    with opened(server) as engine:
        for id in ids:
            add(engine, id, [], "Wombat", status="queued" if id == ids[-1] else "done")
    try:
        server.sql("UPDATE recordings SET model = 'retired' WHERE id = ?", ids[-1])
        page.goto(f"{server.url}/#/?q=wombat")
        expect(page.locator("#recordings")).to_contain_text("no longer has the model retired")
        page.route("**/recordings?*", lambda route: route.fulfill(**FAULT), times=1)
        expect(page.locator("#toast")).to_have_text("Something broke.")
        server.act(ids[-1], "cancel")
        expect(page.locator("#recordings")).to_contain_text("Cancelled")
        expect(page.get_by_role("button", name="Retry")).to_have_count(0)

        page.evaluate("scrollTo(0, 1e6)")
        page.evaluate(DROP)
        expect(page.locator("#uploads .error")).to_be_in_viewport()
        expect(page.locator("#uploads button:visible")).to_have_text(["Discard"])

        page.get_by_role("searchbox").fill("wombat")
        expect(page.locator("#found")).to_have_text("52 matches")
        press(page, "Show more")
        expect(page.locator("#hits b")).to_have_count(52)
    finally:
        server.sql("DELETE FROM recordings WHERE name = 'Wombat'")


def test_retry_takes_the_corrected_options(page, server):
    page.goto(server.url)
    language = page.get_by_label("Language")
    language.evaluate("select => select.add(new Option('Klingon', 'klingon', true, true))")
    file = {"name": "retried.flac", "mimeType": "audio/flac"}
    page.locator("#files").set_input_files(file | {"buffer": clip_path("word").read_bytes()})
    expect(page.locator("#uploads .error")).to_contain_text("klingon")
    language.select_option("de")
    page.locator("#uploads").get_by_role("button", name="Retry").click()
    expect(page.locator("#recordings li", has_text="retried.flac")).to_contain_text("German")
    (job,) = server.http.get(RECORDINGS, params={"q": "retried.flac"}).json()["data"]
    server.http.delete(f"{RECORDINGS}/{job['id']}")


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["folder", "s3"])
def test_the_page_with_postgresql_behind_a_tls_proxy(
    request, browser, start, database_url, tmp_path, storage
):
    flags = ["--database", database_url]
    if storage == "s3":
        request.getfixturevalue("bucket")
        flags += ["--storage", "s3://library/harken"]
    server = start("serve", *flags, key="a-test-key")
    sounds = [Sound(clip("thanks"), disposition="default"), Sound(clip("b"))]
    with (
        nginx(tmp_path, server.port) as (port, _),
        browser.new_context(ignore_https_errors=True) as context,  # the test signs its certificate
    ):
        page = context.new_page()
        page.goto(f"https://127.0.0.1:{port}/#/?sort=name")
        answer(page, "a-test-key")
        file = {"name": "b.mka", "mimeType": "audio/x-matroska", "buffer": mux(sounds)}
        page.locator("#files").set_input_files(file)
        page.get_by_label("Audio track").select_option("1")
        with page.expect_response("**/again") as reply:
            press(page, "Use this track")
        page.locator(f"a[href$='{reply.value.json()['id']}']").click()
        press(page, "Play")
        wait_for(page, "media.currentTime", bool)
        press(page, "Edit")
        retype(page, "books", "parrots")
        expect(page.locator("#saving")).to_have_text("Saved")
        with page.expect_download() as download:
            more(page, "Download the upload")
        assert download.value.suggested_filename == "b.mka"
        page.get_by_role("searchbox").fill("parrot")
        expect(page.locator("#hits mark")).to_have_text(["parrots"])
    assert "Traceback" not in server.log.read_text()
