"""`harken listen`, with pyte as the terminal and a private PulseAudio sink as the microphone."""

import ctypes.util
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import tempfile
import termios
import threading
import time
import unicodedata
from contextlib import ExitStack
from dataclasses import fields, replace
from glob import glob
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyte
import pytest

import harken
from builds import require
from echoing import disk_full_at
from harken import Segment, Transcript, Word
from harken.cli.common.output_files import OutputFiles
from harken.cli.listen import listener
from harken.cli.listen.display import open_display
from harken.cli.listen.piped_audio import PipedAudio
from harken.cli.listen.saving import LiveOutput
from harken.cli.listen.sources import ReplayedFile
from harken.results import Update
from harken.writers import render
from helpers import (
    RATE,
    Sound,
    clip,
    clip_path,
    encode,
    load_samples,
    mux,
    normalise,
    silence,
    text_of,
    with_placeholder_sizes,
    word_error,
    zero_mp3_frames,
)
from sound_server import pulseaudio

FLAGS = ["--model", "tiny", "--threads", "1", "--language", "en", "--update-interval", "1"]
PATIENCE = 120  # seconds, after which something has hung
PIPE = subprocess.PIPE


@pytest.fixture(autouse=True)
def _in_a_colour_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def pipe_in(monkeypatch):
    with ExitStack() as files:

        def pipe_in(data):
            file = files.enter_context(tempfile.TemporaryFile())
            file.write(data)
            file.seek(0)
            monkeypatch.setattr(sys, "stdin", file)

        yield pipe_in


@pytest.fixture
def listen(run, model, pipe_in, monkeypatch):
    """Runs the command in this process."""

    def listen(*arguments, stdin=b""):
        loads = []
        monkeypatch.setattr(harken, "load", lambda **given: loads.append(given["model"]) or model)
        pipe_in(stdin)
        done = run("listen", *FLAGS, *arguments)
        return SimpleNamespace(**vars(done), updates=parse(done.out), loads=loads)

    return listen


@pytest.fixture
def start():
    """Starts the command as a user does."""
    with ExitStack() as processes:

        def start(*arguments, prelude="", stdout=PIPE, stderr=PIPE):
            program = ["-m", "harken"]
            if prelude:
                program = ["-c", f"{prelude}\nimport harken.cli\nexit(harken.cli.main())"]
            command = [sys.executable, *program, "listen", *FLAGS, *arguments]
            process = subprocess.Popen(command, stdin=PIPE, stdout=stdout, stderr=stderr, bufsize=0)
            processes.enter_context(process)
            processes.callback(process.kill)
            watchdog = threading.Timer(PATIENCE, process.kill)
            watchdog.start()
            processes.callback(watchdog.cancel)
            return process

        yield start


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def parse(lines):
    return [json.loads(line) for line in lines.splitlines()]


def confirmed(updates):
    return "".join(update["confirmed"] for update in updates)


def is_close(text, name):
    return word_error(text_of(name), text) <= 0.15


def read_until(process, word):
    """The updates up to the first that shows the word."""
    updates = []
    for line in process.stdout:
        updates.append(json.loads(line))
        if word in normalise(confirmed(updates) + updates[-1]["hypothesis"]):
            return updates
    pytest.fail(f"{word!r} never showed: {confirmed(updates)!r}, {process.stderr.read()!r}")


def saved(name="out.txt"):
    return Path(name).read_text(encoding="utf-8")


# Standard input and files


def test_a_pipe_gives_json_lines_and_a_transcript(listen):
    done = listen("-", "-o", "out.json", stdin=pcm(clip("a")))
    assert (done.status, done.err) == (0, "")
    assert all(set(update) == {field.name for field in fields(Update)} for update in done.updates)
    assert is_close(confirmed(done.updates), "a")
    assert done.updates[-1]["hypothesis"] == ""
    transcript = json.loads(saved("out.json"))
    assert (transcript["text"], transcript["language"]) == (confirmed(done.updates), "en")
    assert transcript["duration"] == pytest.approx(len(clip("a")) / RATE, abs=0.05)
    assert os.listdir() == ["out.json"]


def test_the_layout_of_raw_samples_comes_from_flags(listen):
    right = load_samples(clip_path("thanks"), 48000)
    stereo = np.stack([np.zeros_like(right), right], axis=1).astype("<f4").tobytes()
    layout = "--sample-rate", 48000, "--channels", 2, "--sample-format", "f32le"
    done = listen("-", *layout, stdin=stereo + b"\0")
    assert (done.status, normalise(confirmed(done.updates))) == (0, "thank you")
    assert "ends within a sample" in done.err


def blocks_of(source, warn=pytest.fail):
    return source.blocks(threading.Event(), pytest.fail, warn)


@pytest.mark.parametrize(
    ("codec", "scale", "zero"),
    [("pcm_u8", 2**7, 128), ("pcm_s16le", 2**15, 0), ("pcm_s32le", 2**31, 0), ("pcm_f32le", 1, 0)],
)
@pytest.mark.parametrize("pack", [with_placeholder_sizes, lambda wav: wav + b"LIST\4\0\0\0INFO"])
def test_a_wav_on_standard_input_gives_its_samples_and_no_more(pipe_in, codec, scale, zero, pack):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 30000))
    pipe_in(pack(encode(samples, codec=codec, rate=22050, tags={"title": "odd"})))
    source = PipedAudio(None, None, None)
    assert (source.rate, source.channels) == (22050, 2)
    found = (np.concatenate(list(blocks_of(source))).astype(float) - zero) / scale
    np.testing.assert_allclose(found, samples.T, atol=0.01)


def test_a_fast_pipe_is_held_up(listen, model, monkeypatch):
    """The stream's passes are slowed, so that only back-pressure keeps it within its backlog."""
    stream, advance = type(model).stream, harken.Stream._advance
    monkeypatch.setattr(listener, "_HIGH_WATER", 4)
    monkeypatch.setattr(type(model), "stream", lambda *a, **k: stream(*a, max_backlog=8, **k))
    monkeypatch.setattr(harken.Stream, "_advance", lambda self: time.sleep(0.1) or advance(self))
    audio = np.concatenate([silence(40), clip("thanks"), silence(1)])
    done = listen("-", "--update-interval", 0.1, stdin=pcm(audio))
    assert (done.status, normalise(confirmed(done.updates))) == (0, "thank you")
    assert done.updates[-1]["time"] == pytest.approx(len(audio) / RATE, abs=0.05)


@pytest.mark.parametrize("blocking", [True, False])
def test_a_pipe_that_stays_open_can_be_left(blocking, monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, blocking)
    with open(reading, "rb") as stdin, open(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        threading.Timer(0.1, pipe.write, [bytes(12)]).start()
        stop = threading.Event()
        blocks = PipedAudio(None, None, None).blocks(stop, pytest.fail, pytest.fail)
        assert len(next(blocks)) == 6
        threading.Timer(0.1, stop.set).start()
        assert list(blocks) == []


def test_a_track_of_a_file_is_replayed(listen):
    sounds = [Sound(silence(0.2), language="ger"), Sound(clip("thanks"), language="eng")]
    Path("two.mka").write_bytes(mux(sounds))
    done = listen("two.mka")
    assert normalise(confirmed(done.updates)) == "thank you"
    assert "left out track 0 (ger)" in done.err
    done = listen("two.mka", "--track", 0)
    assert (done.status, confirmed(done.updates), done.err) == (0, "", "")


def test_a_file_is_replayed(listen):
    done = listen(clip_path("thanks"), "-o", "out.srt")
    assert (done.status, normalise(confirmed(done.updates))) == (0, "thank you")
    assert saved("out.srt").startswith("1\n00:00:0")


def test_a_replayed_block_waits_for_its_time(monkeypatch):
    Path("a.wav").write_bytes(encode(silence(2.5)))
    monkeypatch.setattr("harken.cli.listen.sources.time", SimpleNamespace(monotonic=lambda: 100.0))
    waits = []
    stop = SimpleNamespace(wait=waits.append)
    lengths = [len(block) for block in ReplayedFile("a.wav").blocks(stop, pytest.fail, pytest.fail)]
    assert sum(lengths) == 2.5 * RATE
    assert waits == pytest.approx(np.cumsum(lengths) / RATE)


def test_a_replayed_file_may_change_its_rate_and_channels():
    links = [(np.stack([clip("a")] * 2), RATE), (load_samples(clip_path("b"), 24000), 24000)]
    Path("a.ogg").write_bytes(b"".join(encode(x, "ogg", "flac", rate=rate) for x, rate in links))
    source, stop = ReplayedFile("a.ogg"), SimpleNamespace(wait=lambda seconds: False)
    played = np.concatenate(list(source.blocks(stop, pytest.fail, pytest.fail)))
    expected = np.concatenate([clip("a"), clip("b")])
    assert played.shape == (pytest.approx(len(expected), abs=2), 2)
    assert np.corrcoef(played[: len(expected) - 2, 1], expected[:-2])[0, 1] > 0.99


def test_damage_in_a_replayed_file_is_reported_and_saved(listen):
    mp3 = encode(clip("thanks"), "mp3", "libmp3lame")
    Path("a.mp3").write_bytes(zero_mp3_frames(mp3, 0.3, 3))
    done = listen("a.mp3", "-o", "out.json")
    (warning,) = json.loads(saved("out.json"))["warnings"]
    assert "damaged" in warning
    assert (done.status, done.err) == (0, f"harken: warning: {warning}\n")


# Errors


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "message"),
    [
        ("- -o out.pdf", b"", 2, "srt"),
        ("- -o absent/out.txt", b"", 1, "cannot write absent/out.txt"),
        ("- -o folder.txt", b"", 1, "cannot write folder.txt"),
        ("- --microphone 1", b"", 2, "not allowed"),
        ("- --update-interval 0", b"", 2, "from 0.05 to 30"),
        ("- --beam-size 5", b"", 2, "unrecognized"),
        ("- --track 0", b"", 2, "for a file"),
        ("absent.wav", b"", 1, "absent.wav: No such file"),
        ("fifo", b"", 2, "listen - < fifo"),
        ("a.wav --sample-rate 8000", b"", 2, "for the input - only"),
        ("-", clip_path("word").read_bytes(), 1, "holds FLAC"),
        ("-", encode(silence(0.1))[:30], 1, "cut off"),
        ("-", encode(silence(0.1), codec="pcm_s24le"), 1, "32-bit float"),
        ("- --sample-rate 8000", encode(silence(0.1)), 2, "contradicts"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_mistakes_show_before_a_model_is_loaded(listen, arguments, stdin, status, message):
    os.mkdir("folder.txt")
    os.mkfifo("fifo")
    done = listen(*arguments.split(), stdin=stdin)
    assert (done.status, done.updates, done.loads) == (status, [], [])
    assert message in done.err.splitlines()[-1]


def test_the_text_is_saved_when_the_source_fails(listen):
    audio = np.concatenate([clip("thanks"), silence(2), [30000]]).astype("<f4")
    done = listen("-", "--sample-format", "f32le", "-o", "out.txt", stdin=audio.tobytes())
    assert (done.status, normalise(saved())) == (1, "thank you")
    assert "30000" in done.err


def test_a_failed_start_leaves_an_earlier_transcript(listen):
    Path("out.txt").write_text("earlier")
    loud = np.full(100, 30000, "<f4").tobytes()
    done = listen("-", "--sample-format", "f32le", "-o", "out.txt", stdin=loud)
    assert (done.status, saved()) == (1, "earlier")


def test_the_text_is_saved_when_the_reader_goes_away(start):
    process = start("-", "-o", "out.txt")
    process.stdout.close()
    process.stdin.write(pcm(np.concatenate([clip("thanks"), silence(1)])))
    assert (process.wait(), process.stderr.read()) == (141, b"")
    assert normalise(saved()) == "thank you"


# Saving


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_silence_never_empties_a_file(listen, flags):
    Path("out.txt").write_text("my notes")
    done = listen("-", "-o", "out.txt", *flags)
    assert (done.status, saved(), os.listdir()) == (0, "my notes", ["out.txt"])


@pytest.mark.parametrize("format", ["txt", "md"])
def test_neither_notes_nor_an_earlier_session_is_lost(run, listen, format):
    Path(f"notes.{format}").write_text("my notes")
    assert "kept notes" in listen("-", "-o", f"notes.{format}", stdin=pcm(clip("thanks"))).err
    assert listen("-", "-o", f"notes-2.{format}", stdin=pcm(clip("a"))).status == 0
    assert saved(f"notes.{format}") == "my notes" and "children" in saved(f"notes-2.{format}")
    assert "thank you" in normalise(saved(f"notes-2.earlier.{format}"))
    assert len(os.listdir()) == 3
    Path("a.json").write_text('{"segments": []}')
    assert run("convert", "a.json", "-o", f"notes-2.{format}").status == 1


@pytest.mark.parametrize(
    ("name", "holder"), [("out.txt", "out.txt"), ("out.srt", "out.srt"), ("o.json", "o.json.txt")]
)
def test_a_kill_leaves_the_confirmed_text(start, name, holder):
    process = start("-", "-o", name, "--update-interval", "0.5")
    audio, text = pcm(np.concatenate([clip("thanks"), silence(1.5), clip("a")])), ""
    for offset in range(0, len(audio), RATE):  # half a second
        process.stdin.write(audio[offset : offset + RATE])
        while select.select([process.stdout], [], [], 0.5)[0]:
            text += json.loads(process.stdout.readline())["confirmed"]
        if "children" in text:
            break
    while "children" not in text:
        text += json.loads(process.stdout.readline())["confirmed"]
    process.kill()
    process.wait()
    lines = [line for line in saved(holder).splitlines() if not line[:1].isdigit()]
    assert normalise(" ".join(lines)).startswith(normalise(text))


@pytest.mark.parametrize("format", ["txt", "srt", "vtt", "tsv"])
@pytest.mark.parametrize("seed", range(4))
def test_a_growing_file_is_always_what_writing_it_whole_would_give(format, seed):
    draw, path, finished = np.random.default_rng(seed), Path(f"out.{format}"), []
    output = LiveOutput(path, OutputFiles([], False, "session"), False, pytest.fail)

    def next_segment():
        text = "".join(draw.choice([" 12", " Grüße", "東京", " -->", "\n"], draw.integers(1, 5)))
        times, speaker = (len(finished), len(finished) + 0.5), "Ada" if seed % 2 else None
        return Segment(0, 0, *times, f" {text}.", (), 0, 0, 0, 0, "de", speaker=speaker)

    for _ in range(20):
        for _ in range(draw.integers(3)):
            finished.append(next_segment())
        output.update(finished, [unfinished := next_segment()])
        whole = render(Transcript("", None, 0, (*finished, unfinished)), format)
        assert saved(path).rstrip("\n") == whole.rstrip("\n")
    output.finish(result := Transcript("", None, 0, tuple(finished)))
    assert saved(path) == render(result, format)


def test_a_full_disk_is_reported_at_once_and_an_edit_is_kept():
    said, segments = [], []
    output = LiveOutput(Path("out.txt"), OutputFiles([], False, "session"), False, said.append)

    def hear(text):
        segments.append(Segment(0, 0, 0, 1, text, (), 0, 0, 0, 0, "de"))
        output.update(segments, [])

    hear("Eins.")
    with disk_full_at(8):
        hear("Zwei.")
    assert len(said) == 1 and "cannot write out.txt" in said[0] and saved().startswith("Eins.")
    hear("Drei.")
    assert saved() == "Eins.\nZwei.\nDrei.\n"
    Path("out.txt").write_text("edited")
    hear("Vier.")
    assert (saved(), saved("out-2.txt")) == ("edited", "Eins.\nZwei.\nDrei.\nVier.\n")


def test_a_pipe_is_read_beyond_a_stale_wav_header(pipe_in):
    pipe_in(encode(clip("thanks")) + pcm(clip("a")))
    assert sum(map(len, blocks_of(PipedAudio(None, None, None)))) == len(clip("thanks")) + len(
        clip("a")
    )


# Signals


# Removes what Windows lacks. It does have `select`, but not for pipes.
LIKE_WINDOWS = """
import select, signal, sys
del signal.SIGHUP, signal.SIGPIPE, signal.SIGALRM, select.poll
select.select = None
sys.modules.update(dict.fromkeys(["termios", "pty", "tty"]))
"""


@pytest.mark.parametrize(
    ("number", "prelude"),
    [(signal.SIGINT, LIKE_WINDOWS), (signal.SIGTERM, "")],
    ids=["Ctrl-C, with only what Windows has", "SIGTERM"],
)
def test_a_signal_confirms_the_rest_and_saves(start, number, prelude):
    process = start("-", "-o", "out.txt", prelude=prelude)
    process.stdin.write(pcm(clip("a")[: 2 * RATE]))
    updates = read_until(process, "children")
    assert updates[-1]["hypothesis"]
    process.send_signal(number)
    updates += parse(process.stdout.read())
    assert (process.wait(), process.stderr.read(), updates[-1]["hypothesis"]) == (0, b"", "")
    assert saved().split() == confirmed(updates).split()
    assert normalise(saved()).startswith("the children walked")


def test_a_second_ctrl_c_aborts(listen, monkeypatch):
    def advance(_):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(harken.Stream, "_advance", advance)
    assert listen("-", "-o", "out.txt").status == 130
    assert not os.listdir()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


# The terminal


class Terminal:
    """A pty, read by a terminal emulator. pyte has no dim style, so italics stand in."""

    def __init__(self, columns, lines):
        self._master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, (lines, columns))
        self._screen = pyte.HistoryScreen(columns, lines, history=1000)
        self._emulator = pyte.ByteStream(self._screen)
        self.received = b""

    def close(self):
        os.close(self._master)
        os.close(self.slave)

    def read_to_mark(self):
        """Read everything written so far, up to a marker, since a pty delivers data late."""
        os.write(self.slave, b"\0")
        data = b""
        while not data.endswith(b"\0"):
            assert select.select([self._master], [], [], PATIENCE)[0]
            data += os.read(self._master, 1)
        self.received += data[:-1]
        self._emulator.feed(data[:-1].replace(b"\x1b[2m", b"\x1b[3m"))

    def rows(self, dim=None):
        """All rows, also those that scrolled away; with `dim`, only their text in that style."""
        self.read_to_mark()
        screen = self._screen
        rows = [*screen.history.top, *(screen.buffer[y] for y in range(screen.lines))]
        cells = ([row[x] for x in range(screen.columns)] for row in rows)
        texts = ("".join(c.data for c in row if dim in (None, c.italics)).strip() for row in cells)
        return "\n".join(texts).rstrip().splitlines()

    def text(self, dim=None):
        return " ".join(" ".join(self.rows(dim)).split())


@pytest.fixture
def terminal():
    terminal = Terminal(columns=21, lines=4)
    yield terminal
    terminal.close()


@pytest.fixture
def display_on(terminal, monkeypatch):
    with ExitStack() as files:

        def display_on():
            file = files.enter_context(open(terminal.slave, "w", buffering=1, closefd=False))
            monkeypatch.setattr(sys, "stdout", file)
            monkeypatch.setattr(sys, "stderr", file)
            return open_display()

        yield display_on


def update(confirmed="", hypothesis="", *, ended=False, lag=0.0, segments=()):
    return Update(confirmed, hypothesis, (), (), segments, ended, "en", 0.0, lag, ())


def test_each_speaker_begins_a_line(display_on, terminal):
    display = display_on()
    for said in ([(" Hi", "Ada")], [(" you.", "Ada"), (" Yes?", "B\x1b")]):
        words = tuple(Word(text, 0, 0, 1, speaker) for text, speaker in said)
        display.show(replace(update("".join(word.word for word in words), " so"), words=words))
    display.close()
    assert terminal.rows() == ["[Ada]: Hi you.", "[B ]: Yes?"]


def test_speech_shows_dimmed_and_then_plain(start, terminal):
    process = start("-", "-o", "out.txt", stdout=terminal.slave, stderr=terminal.slave)
    audio = pcm(clip("a"))
    process.stdin.write(audio[: 4 * RATE])
    while "children" not in terminal.text(dim=True):
        assert process.poll() is None
        time.sleep(0.05)
    process.stdin.write(audio[4 * RATE :])
    process.stdin.close()
    assert process.wait() == 0
    assert terminal.text(dim=True) == ""
    assert terminal.text().split() == saved().split()
    assert is_close(terminal.text(), "a")


@pytest.mark.parametrize(
    "text",
    [text_of("long")[:400], "今日はとても良い天気ですね。a" * 12, "x" * 90 + " cafe\u0301 😀" * 20],
    ids=["words", "wide", "mixed"],
)
def test_redrawing_leaves_no_trace(display_on, terminal, text):
    def letters(text):
        return unicodedata.normalize("NFC", "".join(text.split()))

    display, random, end = display_on(), np.random.default_rng(0), 0
    while end < len(text):
        start, end = end, end + random.integers(15)
        end += text[end : end + 1] == "\u0301"
        guess = " 猜 guess" * random.integers(4)
        display.show(update(text[start:end], guess))
        assert letters(terminal.text(dim=False)) == letters(text[:end])
        assert letters(terminal.text(dim=True)) == letters(guess)


def test_a_hypothesis_taller_than_the_screen_is_taken_back(display_on, terminal):
    display = display_on()
    display.show(update(" One", " guess" * 40, lag=3))
    display.show(update(" two.", ended=True))
    display.show(update(" Three", " four"))
    assert terminal.rows() == ["One two.", "Three four"]
    display.close()
    os.write(terminal.slave, b"$")
    assert terminal.rows() == ["One two.", "Three", "$"]


def test_control_characters_do_not_reach_the_terminal(display_on, terminal):
    display_on().show(update("a\x1b[2Jb\r\x07c", "\x9b1md\x08\u202ee"))
    assert terminal.text() == "a [2Jb c 1md e"
    assert not any(c in terminal.received.decode() for c in "\x07\x08\x9b\u202e")


def test_lag_shows_while_it_lasts_and_warnings_stay(display_on, terminal):
    display = display_on()
    display.show(update(" One", " two", lag=7.2))
    display.report("oops")
    assert terminal.rows() == ["harken: oops", "One two", "(7 s behind)"]
    display.show(update(" two", lag=0.3))
    assert terminal.rows() == ["harken: oops", "One two"]


def test_no_color_puts_the_hypothesis_in_brackets(display_on, terminal, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    display_on().show(update(" One", " two", lag=3))
    assert terminal.rows() == ["One [two]", "(3 s behind)"]
    assert terminal.text(dim=True) == ""


def test_a_dumb_terminal_gets_no_escapes(display_on, terminal, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    display_on().show(
        update(" One.", " two", lag=3, segments=[SimpleNamespace(text=" One.", speaker=None)])
    )
    terminal.read_to_mark()
    assert terminal.received == b"One.\r\nharken: 3 s behind\r\n"


# The microphone


@pytest.fixture
def sound_server(monkeypatch, tmp_path):
    """Two microphones and no others: `room`, which hears `pacat`, and a silent default."""
    require("pacat", "the package pulseaudio-utils")
    if not ctypes.util.find_library("portaudio"):
        pytest.skip("needs PortAudio, from the package libportaudio2")
    if not glob("/usr/lib*/alsa-lib/*pulse.so") + glob("/usr/lib/*/alsa-lib/*pulse.so"):
        pytest.skip("needs ALSA's PulseAudio plugin, from the package libasound2-plugins")
    (settings := tmp_path / "alsa.conf").write_text(
        'pcm.default { type pulse; device "attic.monitor" }\n'
        'pcm.room { type pulse; device "room.monitor" }\n'
    )
    with pulseaudio() as (server, environment):
        for name, value in (environment | {"ALSA_CONFIG_PATH": str(settings)}).items():
            monkeypatch.setenv(name, value)
        yield server


def say(name):
    audio = pcm(np.concatenate([silence(0.5), clip(name)]))
    command = ["pacat", "--device=room", "--format=s16le", f"--rate={RATE}", "--channels=1"]
    subprocess.run(command, input=audio, check=True, timeout=PATIENCE)


def wait_for(process, message):
    seen = b""
    while message.encode() not in seen:
        line = process.stderr.readline()
        assert line, seen
        seen += line


def test_a_microphone_is_heard_until_ctrl_c(sound_server, start):
    process = start("--microphone", "ROO", "-o", "out.txt")
    wait_for(process, "listening to room")
    say("a")
    updates = read_until(process, "family")
    process.send_signal(signal.SIGINT)
    updates += parse(process.stdout.read())
    assert process.wait() == 0
    assert is_close(confirmed(updates), "a")
    assert saved().split() == confirmed(updates).split()


def test_a_microphone_chosen_from_the_list_goes_away(sound_server, start):
    listed = start("--list-microphones").stdout.read().decode()
    assert re.search(r"^\* +\d+ default \(\d+ Hz\)$", listed, re.MULTILINE)
    process = start("--microphone", re.search(r"(\d+) room ", listed)[1], "-o", "out.txt")
    wait_for(process, "listening to room")
    say("thanks")
    read_until(process, "thank you")
    sound_server.kill()
    wait_for(process, "the microphone room went away")
    assert (process.wait(), normalise(saved())) == (1, "thank you")


def test_an_overflow_is_reported(sound_server, start):
    # PulseAudio buffers for a late reader instead of overflowing, so the flag is forced.
    process = start(prelude="import sounddevice; sounddevice.CallbackFlags.input_overflow = True")
    wait_for(process, "listening to default")
    wait_for(process, "warning: the microphone overflowed")


@pytest.mark.parametrize("which", ["cellar", "99"])
def test_an_unknown_microphone_gets_the_list(sound_server, start, which):
    process = start("--microphone", which)
    assert re.search(rf"'{which}' does not name.* room ", process.stderr.read().decode(), re.DOTALL)
    assert process.wait() == 2


def test_having_no_microphone_is_explained(sound_server, start):
    sound_server.kill()
    sound_server.wait()
    process = start()
    wait_for(process, "no microphone was found")
    assert process.wait() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere PortAudio comes with sounddevice")
def test_missing_portaudio_is_explained(start):
    process = start(prelude="import ctypes.util; ctypes.util.find_library = lambda name: None")
    wait_for(process, "install libportaudio2")
    assert process.wait() == 1
