"""No command destroys a user's work."""

import json
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from echoing import create, outputs
from harken.files import replacing
from helpers import clip_path, text_of


def correct(path, text):
    document = json.loads(Path(path).read_bytes())
    document["segments"][0]["text"] = text
    Path(path).write_text(json.dumps(document), encoding="utf-8")


def test_corrections_carry_into_new_formats_with_no_model(run, echo):
    create("in/a.wav")
    run("transcribe", "in", "-f", "json", "-o", "out")
    correct("out/a.json", "Grüße")
    corrected = outputs()["a.json"]
    for _ in range(2):
        flags = "-f", "json,srt,ass,docx", "--max-line-width", 30
        assert run("transcribe", "in", *flags, "-o", "out").status == 0
        os.remove("out/a.docx")
        assert outputs()["a.json"] == corrected and "Grüße" in outputs()["a.srt"]
        os.remove("out/a.srt")
    assert len(echo.loads) == 1


def test_what_uncorrected_json_lacks_comes_from_the_model(run, echo):
    create("in/a.wav")
    run("transcribe", "in", "-f", "json", "-o", "out")
    assert run("transcribe", "in", "-f", "ass", "-o", "out").status == 0
    assert echo.options == {"word_timestamps": True}


def test_new_options_apply_unless_that_would_lose_corrections(run, echo):
    create("in/a.wav", "in/b.wav")
    run("transcribe", "in", "-f", "json", "-l", "de", "-o", "out")
    run("transcribe", "in", "-f", "srt", "-l", "de", "-o", "out")
    assert len(echo.loads) == 1
    correct("out/a.json", "Mine")
    done = run("transcribe", "in", "--task", "translate", "-o", "out")
    assert echo.read[2:] == ["in/b.wav"] and "a.json, without applying task" in done.err


def test_raw_text_never_replaces_what_was_made_from_corrections(run, echo):
    create("in/a.wav")
    run("transcribe", "in", "-f", "json,srt", "-o", "out")
    correct("out/a.json", "Mine")
    run("transcribe", "in", "-o", "out")
    assert run("convert", "out/a.json", "-o", "out/a.srt").status == 0
    os.remove("out/a.json")
    assert run("transcribe", "in/a.wav", "-f", "txt,srt", "-o", "out").status == 1
    assert [("Mine" in text) for text in outputs().values()] == [True, True]


def test_what_is_found_in_the_folder_is_named_unless_it_is_empty(run, echo):
    create("in/a.wav", "out/a.srt")
    Path("out/a.txt").touch()
    assert "kept out/a.srt" in run("transcribe", "in", "-f", "txt,srt", "-o", "out").err
    assert outputs() == {"a.srt": "out/a.srt", "a.txt": "in/a.wav"}


def test_old_json_of_another_length_is_no_source(run_on_tiny):
    create("out/a.json")
    Path("out/a.json").write_text('{"segments": [{"start": 0, "end": 9, "text": "Old."}]}')
    os.utime("out/a.json", (1, 1))
    os.mkdir("in")
    shutil.copy(clip_path("thanks"), "in/a.flac")
    assert run_on_tiny("transcribe", "in", "-o", "out").status == 0
    assert "Thank you" in outputs()["a.txt"] and "Old." in outputs()["a.json"]


def test_broken_json_is_named_and_another_programs_is_passed_over(run, echo):
    create("in/a.wav")
    run("transcribe", "in", "-f", "json", "-o", "out")
    create("in/b.wav", "out/a.json", "out/b.json")
    done = run("transcribe", "in", "-o", "out")
    assert done.status == 1 and "out/a.json is not valid JSON" in done.err
    assert outputs() == {"a.json": "out/a.json", "b.json": "out/b.json", "b.txt": "in/b.wav"}


@pytest.mark.parametrize("command", ["transcribe", "align", "convert"])
def test_a_file_is_replaced_only_if_it_is_as_harken_wrote_it(run_on_tiny, command):
    shutil.copy(clip_path("thanks"), "film.flac")
    Path("script.md").write_text(text_of("thanks"))
    Path("film.json").write_text('{"segments": [{"start": 0, "end": 1, "text": "Thank you."}]}')
    inputs = {"transcribe": "film.flac", "align": "film.flac script.md", "convert": "film.json"}
    arguments = [command, *inputs[command].split(), "-f", "srt,vtt", "-o", "."]
    for _ in range(2):  # made by hand, and then changed by hand
        Path("film.srt").write_text("mine")
        done = run_on_tiny(*arguments)
        assert (done.status, Path("film.srt").read_text()) == (1, "mine")
        assert "kept film.srt" in done.err and "Thank you" in Path("film.vtt").read_text()
        assert run_on_tiny(*arguments, "--overwrite").status == 0
        assert "Thank you" in Path("film.srt").read_text()
        assert run_on_tiny(*arguments).status == 0


def test_an_input_is_never_an_output(run, echo):
    create("film.wav", "film.txt", "talk.md")
    done = run("transcribe", "film.wav", "--hotwords-file", "film.txt", "-o", ".", "--overwrite")
    assert done.status == 1 and "it is an input" in done.err
    os.link("talk.md", "link.txt")
    assert run("align", "film.wav", "talk.md", "-o", "link.txt", "--overwrite").status == 1
    assert [Path(name).read_text() for name in ("film.txt", "link.txt")] == ["film.txt", "talk.md"]


def test_a_transcript_that_was_rewritten_in_place_stays_the_users(run, echo):
    create("a.wav")
    run("transcribe", "a.wav", "-f", "json", "-o", "out")
    correct("out/a.json", "Mine")
    assert run("convert", "out/a.json", "-o", "out/a.json", "--overwrite").status == 0
    assert run("transcribe", "a.wav", "-f", "json", "-o", "out").status == 1
    assert "Mine" in outputs()["a.json"]


def test_a_replaced_recording_is_noticed_and_a_copied_one_is_not(run, echo):
    create("in/a.wav")
    run("transcribe", "in", "-f", "txt,json,srt", "-o", "out")
    os.utime("in/a.wav", (1, 1))
    assert "already done" in run("transcribe", "in", "-o", "out").err
    create("out/a.srt")
    Path("in/a.wav").write_text("new take")
    os.utime("in/a.wav", (1, 1))  # the same size and time
    assert run("transcribe", "in", "-o", "out").status == 0
    assert outputs()["a.txt"] == "new take"
    for _ in range(2):
        done = run("transcribe", "in", "-f", "vtt,srt", "-o", "out")
        assert done.status == 1 and "has changed" in done.err and "kept out/a.srt" in done.err
        assert "new take" in outputs()["a.vtt"] and outputs()["a.srt"] == "out/a.srt"


def test_outputs_of_the_last_release_count_as_edited(run, echo):
    create("in/a.wav", "out/a.txt", "out/.harken/a.source")
    Path("out/.harken/a.source").write_text("../in/a.wav")
    assert run("transcribe", "in", "-o", "out").status == 0
    assert run("transcribe", "in/a.wav", "-o", "out").status == 1
    Path("in/a.wav").write_text("replaced")
    assert run("transcribe", "in", "-o", "out").status == 1
    assert outputs() == {"a.txt": "out/a.txt"}


@pytest.mark.parametrize("seed", range(10))
def test_no_sequence_of_runs_loses_an_edit(run, echo, seed):
    draw, edited = random.Random(seed), {}
    create("in/a.wav", "in/a.mp3")
    for step in range(25):
        formats = ",".join(draw.sample(["txt", "json", "srt"], draw.randint(1, 3)))
        run("transcribe", draw.choice(["in", "in/a.wav"]), "-f", formats, "-o", "out")
        assert edited.items() <= outputs().items()
        name = draw.choice(sorted(outputs()))
        match draw.randrange(3):
            case 0 if name.endswith("json"):
                correct(f"out/{name}", f"edit {step}")
                edited[name] = outputs()[name]
            case 0:
                Path("out", name).write_text(edited.setdefault(name, f"edit {step}"))
            case 1:
                Path("out", name).unlink()
                edited.pop(name, None)
            case 2:
                Path("in/a.wav").write_text(f"take {step}")


def test_modes_and_links_survive(run, echo):
    create("a.wav", "elsewhere/a.txt", "out/other")
    os.symlink("../elsewhere/a.txt", "out/a.txt")
    os.chmod("out/a.txt", 0o600)
    for flags in (["--overwrite"], []):
        assert run("transcribe", "a.wav", "-o", "out", *flags).status == 0
    assert Path("out/a.txt").is_symlink() and outputs("elsewhere") == {"a.txt": "a.wav"}
    assert stat.S_IMODE(os.stat("out/a.txt").st_mode) == 0o600


def test_what_a_killed_writer_left_goes_and_a_living_writers_stays():
    def write_in_another_process(ending):
        code = "import os, harken.files\nwith harken.files.replacing('b') as file:\n"
        code += f" file.write(b'b'); file.flush(); {ending}"
        return subprocess.run([sys.executable, "-c", code]).returncode

    with replacing("a") as living:
        living.write(b"a")
        living.flush()
        assert write_in_another_process("os.kill(os.getpid(), 9)") == -signal.SIGKILL
        assert len(os.listdir()) == 2
        assert write_in_another_process("") == 0
    assert sorted(os.listdir()) == ["a", "b"]


def test_endless_and_huge_input_is_refused_by_its_limit(run, echo, monkeypatch):
    create("a.wav", "script.txt")
    os.truncate("script.txt", 200 << 20)
    with open("/dev/zero") as endless:
        monkeypatch.setattr(sys, "stdin", endless)
        for arguments, limit in (
            ("transcribe a.wav --hotwords-file /dev/zero", "4 MiB"),
            ("convert -", "256 MiB"),
            ("align a.wav script.txt", "32 MiB"),
        ):
            done = run(*arguments.split())
            assert (done.status, echo.loads) == (2, []) and f"limit of {limit}" in done.err
