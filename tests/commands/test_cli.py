"""The command line: in this process where that is enough, else as a user runs it."""

import fcntl
import json
import os
import pty
import shutil
import signal
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import srt

from echoing import create, disk_full_at, outputs
from harken._core import Use
from harken.options.table import options_for
from harken.results import DroppedRange
from helpers import (
    RATE,
    Sound,
    clip,
    clip_path,
    encode,
    mux,
    normalise,
    text_of,
    with_placeholder_sizes,
)

HARKEN = [sys.executable, "-m", "harken"]
TRANSCRIBE = [*HARKEN, "transcribe", "--model", "tiny", "--threads", "2"]
A, B = clip_path("a"), clip_path("b")


@pytest.fixture
def transcribe(run_on_tiny):
    return partial(run_on_tiny, "transcribe")


def is_a(text):
    return normalise(text) == normalise(text_of("a"))


# Flags


def test_version(run):
    assert run("--version").out == f"harken {version('harken')}\n"


@pytest.mark.parametrize(
    "command", [[], ["transcribe"], ["compile"], ["listen"], ["profile"], ["train"]]
)
def test_help_loads_nothing_heavy(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harken", *command, "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.startswith("usage: harken")
    imported = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "harken.cli" in imported
    assert not imported & {"av", "numpy", "tqdm", "onnx", "onnxruntime", "huggingface_hub"}


def test_the_defaults_are_those_of_the_api(run, echo):
    create("a.wav")
    assert run("transcribe", "a.wav").out == "a.wav\n"
    assert echo.loads == [("auto", {"precision": None, "device": "auto", "threads": None})]
    assert echo.options == {}


FLAGS = [
    ("--dictation", {"dictation": True}),
    ("--dictation-commands smiley=:-)", {"dictation_commands": {"smiley": ":-)"}}),
    ("--drafter None", {"drafter": None}),
    ("--drafter tiny --draft-text Hello", {"drafter": "tiny", "draft_text": "Hello"}),
    ("--language French", {"language": "French"}),
    ("--languages en,de", {"languages": ("en", "de")}),
    ("--multilingual", {"multilingual": True}),
    ("--task translate", {"task": "translate"}),
    ("--initial-prompt 你好", {"initial_prompt": "你好"}),
    ("--hotwords Harken,ONNX", {"hotwords": ("Harken", "ONNX")}),
    ("--replacements onyx=ONNX,um=", {"replacements": {"onyx": "ONNX", "um": ""}}),
    ("--start 1.5 --end 9", {"start": 1.5, "end": 9}),
    ("--word-timestamps", {"word_timestamps": True}),
    ("--speakers", {"speakers": True}),
    ("--speakers auto", {"speakers": True}),
    ("--speakers 3", {"speakers": 3}),
    ("--speakers 2-5", {"speakers": (2, 5)}),
    ("--speakers channels", {"speakers": "channels"}),
    ("--speakers --speaker-model a.onnx", {"speakers": True, "speaker_model": "a.onnx"}),
    ("--speakers --segmentation-model a.onnx", {"speakers": True, "segmentation_model": "a.onnx"}),
    (
        "--known-speaker Ada=a.wav --known-speaker 李=a.wav",
        {"known_speakers": {"Ada": "a.wav", "李": "a.wav"}},
    ),
    ("--temperature 0,0.5 --best-of 3", {"temperature": (0, 0.5), "best_of": 3}),
    ("--beam-size 5 --patience 2", {"beam_size": 5, "patience": 2}),
    ("--length-penalty 0.5 --seed 7", {"length_penalty": 0.5, "seed": 7}),
    ("--condition-on-previous-text", {"condition_on_previous_text": True}),
    ("--suppress-tokens=-1,11", {"suppress_tokens": (-1, 11)}),
    ("--without-timestamps", {"without_timestamps": True}),
    ("--max-new-tokens 20 --batch-size 2", {"max_new_tokens": 20, "batch_size": 2}),
    ("--compression-ratio-threshold 2", {"compression_ratio_threshold": 2}),
    ("--logprob-threshold -0.5", {"logprob_threshold": -0.5}),
    ("--no-speech-threshold none", {"no_speech_threshold": None}),
    (
        "--compression-ratio-hallucination-threshold 4",
        {"compression_ratio_hallucination_threshold": 4},
    ),
    ("--no-vad-filter --no-silence-cache", {"vad_filter": False, "silence_cache": False}),
    (
        "--vad-threshold 0.3 --vad-min-silence 1 --vad-padding 0.2",
        {"vad_threshold": 0.3, "vad_min_silence": 1, "vad_padding": 0.2},
    ),
    ("--format rttm", {"speakers": True}),
]


@pytest.mark.parametrize(("flags", "options"), FLAGS, ids=[flags for flags, _ in FLAGS])
def test_flags_become_options(run, echo, flags, options):
    create("a.wav")
    assert run("transcribe", "a.wav", *flags.split()).status == 0
    assert echo.options == options


def test_speakers_may_stand_alone_before_an_input(run, echo):
    create("a.wav")
    assert run("transcribe", "--speakers", "a.wav").status == 0
    assert echo.options == {"speakers": True}


def test_every_option_has_a_flag():
    covered = {name for _, options in FLAGS for name in options}
    # A command makes one call, so there is nothing for an urgent one to overtake.
    # main_language is for the parts of a recording that was split, as the queue does.
    assert covered == options_for(Use.FILES).keys() - {"urgent", "main_language"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--format pdf", "srt"),
        ("--format docx", "--output-dir"),
        ("--format srt,json", "--output-dir"),
        ("--max-line-width 40", "srt or vtt"),
        ("--format srt --max-line-width 0", "from 1 to"),
        ("--speakers many", "range"),
        ("--known-speaker a.wav", "NAME=FILE"),
        ("--known-speaker Ada=nobody.wav", "no file nobody.wav"),
        ("--beam-size 0", "beam"),
        ("--track=-1", "from 0, or all"),
        ("--track first", "from 0, or all"),
        ("--lang en", "unrecognized"),
    ],
)
def test_wrong_usage_is_explained_before_a_model_is_loaded(run, echo, flags, message):
    create("a.wav")
    done = run("transcribe", "a.wav", *flags.split())
    assert (done.status, done.out, echo.loads) == (2, "", [])
    assert message in done.err.splitlines()[-1]


# Inputs and outputs


@pytest.mark.parametrize("name", ["missing.wav", "notes"])
def test_nothing_to_transcribe_is_an_error_and_loads_no_model(run, echo, name):
    create("notes/todo.txt")
    done = run("transcribe", name)
    assert (done.status, echo.loads) == (1, [])
    assert done.err.startswith(f"harken: error: {name}: ")


def test_several_printed_transcripts_are_named(run, echo):
    create("a.wav", "b.wav")
    assert run("transcribe", "b.wav", "a.wav").out == "==> b.wav <==\nb.wav\n==> a.wav <==\na.wav\n"
    lines = run("transcribe", ".", "--format", "json").out.splitlines()
    assert [(d["file"], d["text"]) for d in map(json.loads, lines)] == [
        ("a.wav", "a.wav"),
        ("b.wav", "b.wav"),
    ]


def test_losses_are_reported_on_standard_error(run, echo):
    create("a.wav")
    echo.extras = {"warnings": ("cut off",), "dropped": (DroppedRange(1, 2.5, "a loop"),)}
    done = run("transcribe", "a.wav")
    assert (done.status, done.out) == (0, "a.wav\n")
    assert done.err.splitlines() == [
        "harken: warning: a.wav: cut off",
        "harken: warning: a.wav: no text for 1.00 s to 2.50 s: a loop",
    ]


def test_a_folder_is_searched_and_mirrored(run, echo):
    create("in/a.wav", "in/day 2/a.MP4", "in/notes.txt", "in/._a.wav", "in/.trash/b.wav")
    assert run("transcribe", "in", "in/a.wav", "-o", "out").status == 0
    assert outputs() == {"a.txt": "in/a.wav", "day 2/a.txt": "in/day 2/a.MP4"}
    assert len(echo.read) == 2


def test_a_folder_resumes_unless_told_to_overwrite(run, echo):
    def read_by(*flags):
        echo.read.clear()
        assert run("transcribe", "in", "-o", "out", *flags).status == 0
        return echo.read

    create("in/a.wav")
    assert read_by() == ["in/a.wav"]
    assert read_by() == [] and len(echo.loads) == 1
    create("in/b.wav")
    assert read_by() == ["in/b.wav"]
    assert read_by("--overwrite") == ["in/a.wav", "in/b.wav"]
    assert read_by("--format", "txt,json") == ["in/a.wav", "in/b.wav"]
    os.remove("out/b.txt")
    os.remove("out/a.json")
    assert read_by("--format", "txt,json") == ["in/a.wav"]


def test_a_file_given_by_name_is_always_done_again(run, echo):
    create("a.wav")
    run("transcribe", "a.wav", "-o", "out")
    Path("a.wav").write_text("recorded again")
    run("transcribe", Path("a.wav").resolve(), "-o", "out")
    assert outputs() == {"a.txt": "recorded again"}


@pytest.mark.parametrize("together", [True, False], ids=["one run", "several runs"])
def test_two_inputs_never_share_an_output(run, echo, together):
    names = ["x/talk.wav", "x/talk.mp3", "y/talk.mp3", "y/talk.mp3.wav"]
    create(*names)
    for order in (names, names[::-1]):
        for inputs in [order] if together else [[name] for name in order]:
            assert run("transcribe", *inputs, "-o", "out").status == 0
        assert outputs() == {
            "talk.txt": "x/talk.wav",
            "talk.mp3.txt": "x/talk.mp3",
            "talk.mp3-2.txt": "y/talk.mp3",
            "talk.mp3.wav.txt": "y/talk.mp3.wav",
        }


def test_the_output_of_a_namesake_does_not_count_as_done(run, echo):
    create("monday/talk.wav", "tuesday/talk.wav")
    run("transcribe", "monday", "-o", "out")
    run("transcribe", "tuesday", "-o", "out")
    assert outputs() == {"talk.txt": "monday/talk.wav", "talk.wav.txt": "tuesday/talk.wav"}


def test_an_output_made_elsewhere_counts_for_one_input(run, echo):
    create("in/talk.mp3", "in/talk.wav", "out/talk.txt")
    run("transcribe", "in", "-o", "out")
    assert outputs() == {"talk.txt": "out/talk.txt", "talk.wav.txt": "in/talk.wav"}


def test_inputs_and_outputs_can_be_moved_together(run, echo):
    create("old/in/a.wav")
    run("transcribe", "old/in", "-o", "old/out")
    os.rename("old", "new")
    assert "already done" in run("transcribe", "new/in", "-o", "new/out").err
    assert echo.read == ["old/in/a.wav"]


def test_an_output_that_cannot_be_written_does_not_stop_the_rest(run, echo):
    create("a.wav", "b.wav", "out/a.txt/in the way")
    done = run("transcribe", "a.wav", "b.wav", "-o", "out")
    assert done.status == 1 and "a.wav: cannot write" in done.err
    assert set(outputs()) == {"a.txt/in the way", "b.txt"}


def test_a_full_disk_costs_no_name(run, echo):
    create("talk.wav")
    with disk_full_at(0):
        done = run("transcribe", "talk.wav", "-o", "out")
    assert done.status == 1 and "cannot write" in done.err
    assert run("transcribe", "talk.wav", "-o", "out").status == 0
    assert outputs() == {"talk.txt": "talk.wav"}


def test_an_empty_note_leaves_its_name_free_for_one_input(run, echo):
    create("talk.wav", "talk.mp3", "out/.harken/talk.source")
    os.truncate("out/.harken/talk.source", 0)
    for name in ("talk.wav", "talk.mp3"):
        run("transcribe", name, "-o", "out")
    assert outputs() == {"talk.txt": "talk.wav", "talk.mp3.txt": "talk.mp3"}


def test_an_unusable_output_folder_shows_before_any_work(run, echo):
    create("a.wav", "out")
    done = run("transcribe", "a.wav", "-o", "out")
    assert (done.status, echo.loads) == (1, []) and "'out'" in done.err


# With a model


def test_all_formats_are_written(transcribe):
    done = transcribe(A, "--format", "all", "--output-dir", "out")
    assert (done.status, done.out, done.err) == (0, "", "")
    written = outputs()
    assert set(written) == {"a.txt", "a.srt", "a.vtt", "a.tsv", "a.json"}
    assert is_a(written["a.txt"]) and is_a(json.loads(written["a.json"])["text"])


def test_one_bad_file_does_not_stop_the_rest(transcribe):
    Path("empty.wav").touch()
    Path("nan.wav").write_bytes(encode(np.full(RATE, np.nan), codec="pcm_f32le"))
    done = transcribe("empty.wav", A, "missing.wav", "nan.wav", B, "-o", "out")
    assert done.status == 1
    assert [line.split(": ")[2] for line in done.err.splitlines()] == [
        "missing.wav",
        "empty.wav",
        "nan.wav",
    ]
    assert {name: normalise(text) for name, text in outputs().items()} == {
        f"{name}.txt": normalise(text_of(name)) for name in "ab"
    }


def test_subtitle_limits_switch_word_times_on(transcribe):
    done = transcribe(A, "-f", "srt", "--max-line-width", "20", "--max-line-count", "1")
    lines = [cue.content for cue in srt.parse(done.out)]
    assert is_a(" ".join(lines))
    assert all(len(line) <= 20 and "\n" not in line for line in lines)


@pytest.mark.speakers
def test_speakers_reach_every_file(transcribe):
    Path("call.wav").write_bytes(encode(np.concatenate([clip("a"), clip("b")])))
    assert transcribe("call.wav", "--speakers", "2", "-f", "all", "-o", "out").status == 0
    assert len(outputs()) == 6
    assert all("SPEAKER_00" in text and "SPEAKER_01" in text for text in outputs().values())


def test_a_track_can_be_chosen(transcribe):
    Path("two.mka").write_bytes(mux([Sound(clip("thanks")), Sound(clip("a"))]))
    done = transcribe("two.mka")
    assert normalise(done.out) == "thank you"
    assert "warning: two.mka: read only audio track 0" in done.err and "--track" in done.err
    done = transcribe("two.mka", A, "--track", 1, "-o", "out")
    assert is_a(outputs()["two.txt"])
    assert (done.status, done.err) == (
        1,
        f"harken: error: {A}: there is no audio track 1; the file has only track 0\n",
    )


def test_an_option_that_the_model_refuses_is_wrong_usage(transcribe):
    done = transcribe(A, B, "--language", "yue")
    assert (done.status, done.out) == (2, "") and "yue" in done.err


def test_a_model_that_cannot_be_loaded_is_an_error(run):
    os.mkdir("hollow")
    for arguments in (["transcribe", A, "--model", "./hollow"], ["compile", "./hollow"]):
        done = run(*arguments)
        assert (done.status, done.out) == (1, "")
        assert "harken: error: " in done.err and "hollow" in done.err


# As a process


@pytest.mark.usefixtures("tiny")
@pytest.mark.parametrize(
    "pack",
    [lambda a: with_placeholder_sizes(encode(a)), lambda a: encode(a, "ipod", "aac")],
    ids=["streamed wav", "m4a with its index last"],
)
def test_standard_input(pack):
    samples = clip("a")
    done = subprocess.run(
        [*TRANSCRIBE, "-", "-f", "json"],
        input=pack(samples),
        capture_output=True,
        timeout=120,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    result = json.loads(done.stdout)
    assert is_a(result["text"])
    assert result["duration"] == pytest.approx(len(samples) / RATE, abs=0.07)


def test_names_need_not_be_ascii_in_any_locale():
    folder = Path("données 音声")
    folder.mkdir()
    shutil.copy(A, folder / "é 1.flac")

    def harken_in_c_locale(*arguments, **variables):
        environment = {**os.environ, "LC_ALL": "C", **variables}
        return subprocess.check_output([*HARKEN, *arguments], env=environment, timeout=300).decode()

    bundle = harken_in_c_locale("compile", "tiny", "--output-dir", folder / "modèle").strip()
    assert Path(bundle).resolve().is_relative_to((folder / "modèle").resolve())
    command = ["transcribe", folder, "-m", bundle, "-l", "en", "--initial-prompt", "Hello, 你好."]
    harken_in_c_locale(*command, "-o", folder / "résultats")
    assert is_a(outputs(folder / "résultats")["é 1.txt"])
    printed = harken_in_c_locale(*command, PYTHONIOENCODING="ascii")
    assert printed.startswith("==> données 音声/é 1.flac <==\n")


@pytest.mark.usefixtures("tiny")
def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*TRANSCRIBE, A], stdout=writing, stderr=subprocess.PIPE, timeout=120, check=False
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.usefixtures("tiny")
def test_ctrl_c_while_waiting_for_standard_input():
    command = [*TRANSCRIBE, "-", "-o", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(bytes(1 << 20))  # more than a pipe holds: returns once it is read
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.wait(timeout=60), process.stderr.read()) == (130, b"")
    assert outputs() == {}


@pytest.mark.usefixtures("tiny")
def test_a_terminal_shows_progress_and_ctrl_c_leaves_nothing_behind():
    Path("lecture.wav").write_bytes(encode(np.tile(clip("long"), 10)))
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    command = [*TRANSCRIBE, "lecture.wav", "-o", "out", "--batch-size", "1"]
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while shown.count(b"/917 s of audio") < 2:  # drawn, and then updated
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # how Linux reports that the other end has closed
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert process.returncode == 130 and b"Traceback" not in shown
    assert outputs() == {}


def test_a_file_of_hotwords_is_read_as_people_save_it(run, echo):
    create("a.wav")
    command = "transcribe", "a.wav", "--hotwords", "ONNX", "--hotwords-file", "terms.txt"
    Path("terms.txt").write_bytes("\ufeffAda Lovelace \r\n\r\n東京\r\n".encode())
    run(*command)
    assert echo.options == {"hotwords": ("ONNX", "Ada Lovelace", "東京")}
    Path("terms.txt").write_bytes("Zoë".encode("cp1252"))
    done = run(*command)
    assert done.status == 2 and "--encoding" in done.err
    for saved, flags in ("utf-16", ()), ("cp1252", ("--encoding", "cp1252")):
        Path("terms.txt").write_bytes(f"Zoë {saved}".encode(saved))
        run(*command, *flags)
        assert echo.options == {"hotwords": ("ONNX", f"Zoë {saved}")}
