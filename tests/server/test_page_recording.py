"""A recording's view: playing, correcting and exporting."""

import os
import re

import numpy as np
import pytest
import srt

import browsers
from browsers import MARKUP, answer, expect, look, press
from harken.server.library.database import write
from helpers import RATE, Sound, clip, clip_path, encode, mux, silence
from service import RECORDINGS, until
from stored_library import add, opened, segment

browser, page = browsers.browser, browsers.page

HIGHLIGHTED = """(name) => [...(CSS.highlights.get(name) ?? [])].map((range) =>
    range.startContainer.data?.slice(range.startOffset, range.endOffset))"""
# The middle of the first such word.
PLACE = """(word) => {
    const text = [...document.querySelectorAll(".text")].find((p) => p.textContent.includes(word));
    text.normalize();
    text.scrollIntoView({block: "center"});
    const [range, at] = [new Range(), text.textContent.indexOf(word)];
    range.setStart(text.firstChild, at);
    range.setEnd(text.firstChild, at + word.length);
    const {x, y, width, height} = range.getClientRects()[0];
    return [x + width / 2, y + height / 2];
}"""


def visit(page, server, id, more=""):
    server.wait(id)
    page.goto(f"{server.url}/#/recording?id={id}{more}")
    expect(page.locator("#play")).to_be_enabled()
    wait_for(page, "media.readyState", bool)
    return id


@pytest.fixture
def talk(page, server, conversation):
    id = visit(page, server, server.submit(conversation, "talk.wav", speakers=True))
    yield id
    server.http.delete(f"{RECORDINGS}/{id}")


def wait_for(page, script, wanted, *arguments):
    until(lambda: wanted(page.evaluate(script, *arguments)), script[:60], 30)


def expect_highlighted(page, name, words):
    wait_for(page, HIGHLIGHTED, lambda found: found == words, name)


def position(page):
    return page.evaluate("document.getElementById('media').currentTime")


def click_word(page, word, **options):
    page.mouse.click(*page.evaluate(PLACE, word), **options)


def retype(page, word, text):
    click_word(page, word)
    page.evaluate("getSelection().modify('move', 'backward', 'word')")
    page.evaluate("getSelection().modify('extend', 'forward', 'word')")
    page.keyboard.type(text)


def saved(page, server, id, format="txt"):
    expect(page.locator("#saving")).to_have_text("Saved")
    return server.export(id, format).text


def test_playing_by_mouse_and_keyboard(page, server, talk):
    words = {w["word"]: w for s in server.export(talk).json()["segments"] for w in s["words"]}
    click_word(page, "project")
    expect_highlighted(page, "current", ["project"])
    assert position(page) == pytest.approx(words[" project"]["start"], abs=0.01)
    look(page, "recording")
    assert page.locator("#turn-bars path").count() == 2
    page.keyboard.press("Shift+ArrowRight")
    expect_highlighted(page, "current", ["before"])
    page.keyboard.press("ArrowLeft")
    assert position(page) == pytest.approx(words[" before"]["start"] - 5, abs=0.01)
    page.keyboard.press("Space")
    wait_for(page, "media.currentTime", lambda time: time > words[" before"]["start"] - 4.5)
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")
    page.locator("#recording").focus()
    page.keyboard.press("Tab")
    expect(page.locator("#play")).to_be_focused()

    page.get_by_text("Export").click()
    look(page, "export")
    page.keyboard.press("Escape")
    expect(page.locator("#formats")).to_be_hidden()
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name=".srt").click()
    cues = list(srt.parse(server.http.get(download.value.url).text))
    assert cues and all(len(line) <= 42 for cue in cues for line in cue.content.splitlines())


def test_correcting_while_it_plays_with_undo_and_replace(page, server, talk):
    original = server.export(talk, "txt").text
    press(page, "Edit")
    retype(page, "books", MARKUP)
    page.keyboard.press("Control+Enter")
    wait_for(page, "media.currentTime", lambda time: time > 7.5)
    page.keyboard.type(" too")
    assert f"your {MARKUP} too to the office" in saved(page, server, talk)
    page.keyboard.press("Control+Enter")
    look(page, "editing")
    assert page.locator("main img").count() == 0
    while page.locator("#undo").is_enabled():
        page.keyboard.press("Control+z")
    assert saved(page, server, talk) == original
    press(page, "Redo")
    assert MARKUP[:3] in saved(page, server, talk)

    press(page, "Find")
    page.get_by_label("Text to find").fill("CHILDREN")
    expect(page.locator("#match-count")).to_have_text("1 of 2 matches")
    page.get_by_label("Replace with").fill("$& children")
    look(page, "find")
    press(page, "Replace all")
    assert saved(page, server, talk).count("The $& children walked") == 2
    page.get_by_text("More", exact=True).click()
    press(page, "Restore the model's text")
    press(page, "Restore")
    expect(page.locator("#transcript")).not_to_contain_text("$&")
    assert saved(page, server, talk) == original


def test_a_pasted_paragraph_stays_in_its_segments_and_a_lost_reply_is_no_conflict(page, server):
    id = visit(page, server, server.submit(clip_path("long")))
    original = server.export(id, "srt").text
    press(page, "Edit")
    page.evaluate(
        """() => { const real = fetch; window.fetch = async (path, options) => {
            const response = await real(path, options);
            if (options?.method !== "PATCH") return response;
            window.fetch = real;
            throw new TypeError("lost");
        }}"""
    )
    text = page.locator(".text").first
    text.focus()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(f"So {text.inner_text()} Yes")
    expect(page.locator("#offline")).to_be_visible()
    page.keyboard.type("!")
    cues = [list(srt.parse(each)) for each in (saved(page, server, id, "srt"), original)]
    assert [c.content for c in cues[0][1:3]] == [c.content for c in cues[1][1:3]]
    assert "Yes!" in server.export(id, "txt").text


def test_turns_speakers_and_voices(page, server, talk):
    speakers, long_name = page.locator(".speaker"), "Augusta Ada King-Noel"
    press(page, "SPEAKER_00")
    look(page, "speaker")
    press(page, "Rename SPEAKER_00 everywhere")
    answer(page, long_name)
    expect(speakers).to_have_text([long_name, "SPEAKER_01", long_name])
    assert speakers.first.evaluate("label => label.scrollWidth <= label.clientWidth")
    press(page, "SPEAKER_01")
    press(page, "Rename SPEAKER_01 everywhere")
    answer(page, long_name)
    press(page, "Swap their names")
    expect(speakers).to_have_text(["SPEAKER_01", long_name, "SPEAKER_01"])
    press(page, "Undo")
    expect(speakers).to_have_text([long_name, "SPEAKER_01", long_name])

    press(page, "Edit")
    click_word(page, "mother")
    page.keyboard.press("Enter")
    speakers.nth(1).click()
    press(page, "Give this turn to someone new")
    answer(page, "Grace")
    expect(speakers).to_have_text([long_name, "Grace", "SPEAKER_01", long_name])
    assert "their\n[Grace]: mother made" in saved(page, server, talk)
    speakers.nth(1).click()
    press(page, "Join with the turn before")
    expect(speakers).to_have_count(3)
    assert "their mother" in saved(page, server, talk)

    speakers.first.click()
    press(page, "Remember this voice")
    expect(page.locator("#toast")).to_contain_text("will be named")
    speakers.first.click()
    press(page, "Remember this voice")
    expect(page.locator("dialog")).to_contain_text("Replace the remembered voice")
    press(page, "Cancel")
    page.get_by_text("More", exact=True).click()
    press(page, "Delete")
    expect(page.locator("dialog")).to_contain_text(f"voice of {long_name}")
    press(page, "Delete, but keep the voice")
    expect(page.locator("#library")).to_be_visible()
    page.get_by_role("link", name="Voices").click()
    expect(page.locator("#voice-list .name")).to_have_text([long_name])
    look(page, "voices")
    press(page, f"Forget {long_name}")
    press(page, "Forget")
    expect(page.locator("#no-voices")).to_be_visible()


def test_renaming_transcribing_again_and_deleting(page, server, talk):
    page.get_by_text("More", exact=True).click()
    press(page, "Rename")
    answer(page, MARKUP)
    expect(page.locator("#name")).to_have_text(MARKUP)
    page.get_by_text("More", exact=True).click()
    press(page, "Transcribe again")
    look(page, "again")
    press(page, "Transcribe")
    expect(page).not_to_have_url(re.compile(talk))
    expect(page.locator(".speaker:visible")).to_have_count(0)
    page.get_by_text("More", exact=True).click()
    press(page, "Delete")
    expect(page.locator("dialog").get_by_role("button", name="Cancel")).to_be_focused()
    page.locator("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("#recordings .name", has_text=MARKUP)).to_have_count(1)


@pytest.mark.parametrize("kind", ["aiff", "video"])
def test_what_browsers_cannot_play_is_played_from_a_copy(page, server, kind):
    samples = np.concatenate([silence(3), clip("b")])
    content = encode(samples, "aiff", "pcm_s16be")
    if kind == "video":
        content = mux([Sound(np.repeat(samples, 3), "ac3", 3 * RATE)], picture_seconds=9)
    visit(page, server, server.submit(content))
    click_word(page, "office")
    press(page, "Play")
    expect_highlighted(page, "current", ["summer."])
    assert page.locator("#media").is_visible() == (kind == "video")
    assert bool(page.evaluate("media.videoWidth")) == (kind == "video")
    if kind == "video":
        page.set_viewport_size(page.viewport_size | {"height": 440})
        page.evaluate("scrollTo(0, 0)")
        page.locator("#seek").fill("4")
        room = """media.getBoundingClientRect().top
            - document.querySelector(".text").getBoundingClientRect().top"""
        wait_for(page, room, lambda pixels: pixels > 25)


def test_the_player_waits_for_a_server_that_is_down(page, start):
    server = start("serve")
    visit(page, server, server.submit(clip_path("a")))
    server.kill()
    page.evaluate("media.src += '?uncached'")
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator("#player-state")).to_be_empty()
    server.restart()
    wait_for(page, "media.readyState", bool)
    press(page, "Play")
    expect_highlighted(page, "current", ["river"])


def test_ten_hours_follow_the_player_until_the_reader_scrolls_away(page, server):
    id = os.urandom(4).hex()
    texts = {start: " ".join(f"w{start}.{n}" for n in range(10)) for start in range(0, 36000, 4)}
    segments = [segment(start, text, f"S{start // 40 % 3}") for start, text in texts.items()]
    segments[8000]["words"][3]["probability"] = 0.1
    with opened(server) as engine:
        add(engine, id, segments)
        write(engine, "INSERT INTO playbacks (recording, status) VALUES (:id, 'preparing')", id=id)
    page.goto(f"{server.url}/#/recording?id={id}&t=30000")
    expect_highlighted(page, "current", ["w30000.0"])
    page.mouse.move(200, 400)
    for _ in range(4):  # Firefox scrolls by at most a screen at once
        page.mouse.wheel(0, 600)
    expect(page.locator("#resume")).to_be_visible()
    expect_highlighted(page, "current", [])
    press(page, "Back to the highlight")
    expect_highlighted(page, "current", ["w30000.0"])
    page.keyboard.press("u")
    expect_highlighted(page, "unsure", ["w32000.3"])
    assert page.locator("#transcript *").count() < 10_000
    server.http.delete(f"{RECORDINGS}/{id}")


def test_the_page_stays_where_the_reader_scrolled_while_it_plays(page, server):
    page.set_viewport_size(page.viewport_size | {"height": 420})
    visit(page, server, server.submit(clip_path("long")))
    press(page, "Play")
    wait_for(page, HIGHLIGHTED, bool, "current")
    page.evaluate("new Promise((done) => setTimeout(done, 500)).then(() => scrollTo(0, 1e6))")
    bottom, then = page.evaluate("scrollY"), position(page)
    wait_for(page, "media.currentTime", lambda time: time > then + 2)
    assert page.evaluate("scrollY") >= bottom > 100
    expect(page.locator("#resume")).to_be_visible()
