"""The page loses nothing: with two windows, a huge paste, slow storage or no server."""

import os
import random
import re

import pytest

import browsers
from browsers import answer, expect, look, press
from harken.server.library.database import write
from helpers import encode, silence
from service import RECORDINGS, until
from stored_library import add, opened, segment

browser, page = browsers.browser, browsers.page

SENTENCES = [
    ("Anna", "Die Kinder gingen zum Fluss."),
    ("Anna", "Ihre Mutter kochte das Essen."),
    ("Bernd", "Bitte bringt eure Hefte mit."),
    ("Bernd", "Wir beginnen am Montag."),
]
# From the start of `first` to the end of `last`, or with `collapses` only that end.
SELECT = """([first, last, collapses]) => {
    const text = [...document.querySelectorAll(".text")].find((p) => p.textContent.includes(first));
    text.normalize();
    text.focus();
    const [node, end] = [text.firstChild, text.textContent.indexOf(last) + last.length];
    const start = collapses ? end : text.textContent.indexOf(first);
    getSelection().setBaseAndExtent(node, start, node, end);
}"""
FOLLOWS_A_SPACE = """() => { const { focusNode, focusOffset } = getSelection();
    return !focusOffset || focusNode.data?.[focusOffset - 1] === " " }"""
# Polls and saves come ten times as often.
HURRY = """{ const wait = setTimeout; window.setTimeout = (f, ms, ...rest) =>
    wait(f, [600, 3000].includes(ms) ? ms / 10 : ms, ...rest) }"""


def store(server):
    id = os.urandom(4).hex()
    with opened(server) as engine:
        add(engine, id, [segment(3 * n, text, who) for n, (who, text) in enumerate(SENTENCES)])
        write(engine, "INSERT INTO playbacks (recording, status) VALUES (:id, 'preparing')", id=id)
    return id


@pytest.fixture
def talk(server):
    id = store(server)
    (server.data / "audio").mkdir(exist_ok=True)
    (server.data / "audio" / id).write_bytes(encode(silence(13)))
    yield id
    server.http.delete(f"{RECORDINGS}/{id}")


@pytest.fixture
def windows(page, server, talk):
    page.context.add_init_script(HURRY)
    other, faults = page.context.new_page(), []
    other.on("pageerror", lambda error: faults.append(error))
    other.on("dialog", lambda dialog: dialog.accept())
    for window in (page, other):
        window.goto(f"{server.url}/#/recording?id={talk}")
        press(window, "Edit")
    yield page, other
    assert not faults


def select(window, first, last=None):
    window.bring_to_front()
    window.evaluate(SELECT, [first, last or first, False])


def type_after(window, word, text):
    window.evaluate(SELECT, [word, word, True])
    window.keyboard.type(text)


def text_of(window):
    return window.locator("#transcript")


def expect_saved(window, server, id, wanted):
    expect(window.locator("#saving")).to_have_text("Saved")
    assert wanted in server.export(id, "txt").text


def hold_requests(window, holds=True):
    window.evaluate(
        """(holds) => { window.real ??= fetch; window.gate?.resolve();
            window.gate = holds ? Promise.withResolvers() : null;
            window.fetch = async (...given) => (await window.gate?.promise, real(...given)) }""",
        holds,
    )


def test_a_selection_outlasts_another_windows_save(windows, server, talk):
    a, b = windows
    select(b, "kochte")
    type_after(a, "Die", " kleinen")
    type_after(a, "Ihre", " liebe")
    type_after(a, "das", " gute")
    expect(text_of(b)).to_contain_text("gute")
    b.keyboard.type("holte")
    expect_saved(b, server, talk, "Ihre liebe Mutter holte das gute Essen.")


def test_a_selection_that_was_changed_elsewhere_replaces_nothing(windows, server, talk):
    a, b = windows
    select(b, "kochte", "Essen")
    type_after(a, "das", " gute")
    expect(text_of(b)).to_contain_text("gute")
    b.keyboard.type(" gern")
    expect_saved(b, server, talk, "kochte das gute Essen gern.")


def test_typing_goes_on_when_its_turn_is_joined_or_split_elsewhere(windows, server, talk):
    a, b = windows
    type_after(b, "beginnen", "")
    select(a, "Bitte")
    a.keyboard.press("ArrowLeft")
    a.keyboard.press("Backspace")
    expect(b.locator(".turn")).to_have_count(1)
    b.keyboard.type(" erst")
    expect(text_of(a)).to_contain_text("erst")
    type_after(a, "Wir", "\n")
    expect(b.locator(".turn")).to_have_count(2)
    b.keyboard.type(" frueh")
    expect_saved(b, server, talk, "[Anna]: beginnen erst frueh am Montag.")


def test_typing_cannot_answer_a_conflict_and_either_version_comes_back(windows, server, talk):
    a, b = windows
    hold_requests(b)
    type_after(b, "Kinder", " eins")
    type_after(a, "zum", " breiten")
    expect_saved(a, server, talk, "breiten")
    hold_requests(b, False)
    expect(b.locator("dialog")).to_contain_text(re.compile("eins.*breiten"))
    b.keyboard.type(" zwei drei")
    type_after(b, "Hefte", " alle")
    until(lambda: "Hefte alle" in server.export(talk, "txt").text, "the other passage", 30)
    assert "breiten" in server.export(talk, "txt").text
    b.reload()
    expect(b.locator("dialog")).to_contain_text(re.compile("eins zwei drei.*breiten"))
    look(b, "conflict")
    press(b, "Keep mine")
    for window in windows:
        expect(text_of(window)).to_contain_text("eins zwei drei")
        expect(window.locator("dialog")).to_contain_text("breiten")
    press(a, "Put it back")
    expect_saved(a, server, talk, "zum breiten Fluss")


def test_an_undo_is_whole_or_refused(windows, server, talk):
    a, b = windows
    select(a, "Fluss", "Ihre")
    a.keyboard.insert_text("See und deren")
    expect(text_of(b)).to_contain_text("deren")
    type_after(b, "das", " gute")
    expect(text_of(a)).to_contain_text("gute")
    before = text_of(a).inner_text()
    press(a, "Undo")
    expect(a.locator("#toast")).to_contain_text("Cannot undo")
    assert text_of(a).inner_text() == before


def test_an_edit_across_sentences_is_saved_whole_or_not_at_all(windows, server, talk):
    a, b = windows
    select(a, "Fluss", "Ihre")
    a.keyboard.insert_text("See und deren")
    expect(text_of(b)).to_contain_text("deren")
    hold_requests(a)
    type_after(b, "das", " gute")
    expect_saved(b, server, talk, "gute")
    theirs = server.export(talk, "txt").text
    press(a, "Undo")
    hold_requests(a, False)
    expect(a.locator("dialog")).to_contain_text(re.compile("Fluss.*Ihre.*deren.*gute"))
    a.bring_to_front()
    a.get_by_role("button", name="Take theirs").press("Enter")
    expect_saved(a, server, talk, theirs)
    expect(a.locator(".text").first).to_be_focused()
    a.close()
    b.reload()
    press(b, "Put it back")
    expect_saved(b, server, talk, "Fluss.\n[Anna]: Ihre Mutter kochte das Essen.")


@pytest.mark.parametrize("reloads", [False, True])
def test_words_that_were_moved_elsewhere_belong_to_the_conflict(windows, server, talk, reloads):
    a, b = windows
    hold_requests(b)
    type_after(b, "Kinder", " eins")
    select(a, "Fluss", "Ihre")
    a.keyboard.insert_text("See und deren")
    expect_saved(a, server, talk, "deren")
    b.reload() if reloads else hold_requests(b, False)
    press(b, "Keep mine")
    until(lambda: "eins" in server.export(talk, "txt").text, "the save", 30)
    assert "Fluss.\n[Anna]: Ihre Mutter" in server.export(talk, "txt").text


def test_no_paste_blocks_saving(windows, server, talk):
    a, _ = windows
    type_after(a, "Kinder", " ")
    a.keyboard.insert_text("Wort " * 2200)
    expect_saved(a, server, talk, "Wort " * 2200)
    select(a, "bringt", "Montag")
    a.keyboard.insert_text("viel " * 25_000)
    expect(a.locator("dialog")).to_contain_text("it is too long")
    type_after(a, "Hefte", " alle")
    expect_saved(a, server, talk, "Hefte alle mit.\n[Bernd]: Wir beginnen am Montag.")


@pytest.mark.parametrize("seed", range(3))
def test_every_word_that_two_windows_type_is_kept_or_shown(windows, server, talk, seed):
    draw, typed = random.Random(seed), []
    anchors = [word for _, text in SENTENCES for word in text.split()[:-1] if len(word) > 3]
    for window in windows:
        type_after(window, draw.choice(anchors), "")
    for step in range(60):
        window = draw.choice(windows)
        match draw.randrange(12):
            case 0 | 1:
                type_after(window, draw.choice(anchors), "")
            case 2:
                hold_requests(window, draw.random() < 0.5)
            case 3:
                window.keyboard.press("Enter")
                window.keyboard.press("Control+ArrowRight")
            case 4 if (cards := window.locator("dialog", has_text="also changed")).count():
                choice = draw.choice(["Keep mine", "Take theirs"])
                cards.first.get_by_role("button", name=choice).click()
            case 5:  # which joins two turns, or moves a word into the sentence before
                window.evaluate(SELECT, [*[draw.choice(["Ihre", "Bitte", "Wir"])] * 2, False])
                window.keyboard.press("ArrowLeft")
                if window.evaluate(FOLLOWS_A_SPACE):
                    window.keyboard.press("Backspace")
                type_after(window, draw.choice(anchors), "")
            case 6 if step % 3 == 0:
                window.reload()
                press(window, "Edit")
                type_after(window, draw.choice(anchors), "")
            case _:
                typed.append(f"w{step}x")
                window.keyboard.type(f" {typed[-1]}")
        window.wait_for_timeout(draw.choice([0, 0, 60, 200]))
    for window in windows:
        hold_requests(window, False)

    def is_saved(window):
        has_history = window.locator("#undo").is_enabled()  # a reload clears it
        return window.locator("#saving").inner_text() == ("Saved" if has_history else "")

    def is_settled():
        for window in windows:
            for choice in window.get_by_role("button", name="Keep mine").all()[:1]:
                choice.click()
        texts = {"".join(text_of(window).locator(".text").all_inner_texts()) for window in windows}
        return len({text.replace(" ", "") for text in texts}) == 1 and all(map(is_saved, windows))

    until(is_settled, "the windows to agree", 30)
    shown = "".join(window.locator("#versions").text_content() for window in windows)
    result = server.export(talk, "txt").text
    assert [word for word in typed if word not in result + shown] == []
    assert [word for word in anchors if word not in result + shown] == []


def test_what_cannot_be_done_without_the_server_is_refused_at_once(page, start):
    server = start("serve")
    id = store(server)
    with opened(server) as engine:
        add(engine, "aa", [], "Broken", status="failed")
    other = page.context.new_page()
    page.goto(f"{server.url}/#/recording?id={id}")
    other.goto(server.url)
    press(page, "Anna")
    press(page, "Rename Anna everywhere")
    press(other, "Delete Broken")
    expect(other.locator("dialog")).to_be_visible()
    server.kill()
    answer(page, "Ada")
    expect(page.locator("#saving")).to_contain_text("Not renamed")
    for action in ("Delete", "Retry"):
        other.evaluate("toast.textContent = ''")
        press(other, action)
        expect(other.locator("#toast")).to_contain_text("That was not done")
    press(page, "Edit")
    type_after(page, "Kinder", " eins")
    expect(page.locator("#saving")).to_contain_text("Not saved yet. The server is not answering")


def test_signing_out_hides_the_other_tabs_and_keeps_their_typing(page, start):
    server = start("serve", key="a-test-key")
    id = store(server)
    page.goto(server.url)
    answer(page, "a-test-key")
    expect(page.locator("#recordings")).to_contain_text(id)
    reading, typing = tabs = [page.context.new_page() for _ in range(2)]
    for tab in tabs:
        tab.goto(f"{server.url}/#/recording?id={id}")
    press(typing, "Edit")
    hold_requests(typing)
    select(typing, "zum ")
    typing.keyboard.press("Delete")
    press(page, "Sign out")
    for tab in tabs:
        expect(tab.get_by_text("This server needs its API key.")).to_be_visible()
        expect(text_of(tab)).to_be_hidden()
    assert "Kinder" not in reading.content()
    answer(typing, "a-test-key")
    hold_requests(typing, False)
    expect_saved(typing, server, id, "gingen Fluss")


@pytest.mark.parametrize("page", ["desktop"], indirect=True)
@pytest.mark.parametrize("seconds", [4, pytest.param(45, marks=pytest.mark.slow)])
def test_a_take_is_whole_on_slow_storage(page, start, seconds):
    server = start("serve")
    # Each transaction holds the next up for 0.4 s.
    page.add_init_script(
        """const begin = IDBDatabase.prototype.transaction;
        IDBDatabase.prototype.transaction = function (...given) {
            const [slow, until] = [begin.call(this, "takes", "readwrite"), {}];
            const spin = () => slow.objectStore("takes").count().onsuccess = () =>
                Date.now() < (until.time ??= Date.now() + 400) && spin();
            spin();
            return begin.apply(this, given);
        }"""
    )
    page.goto(server.url)
    press(page, "Record")
    clock = page.locator("#live-time")
    until(lambda: clock.text_content() >= f"0:{seconds:02d}", "the take to be stored")
    page.reload()
    expect(page.locator("#recordings .name")).to_contain_text(["Recording 2"])
    (job,) = server.http.get(RECORDINGS).json()["data"]
    assert job["duration"] >= seconds
