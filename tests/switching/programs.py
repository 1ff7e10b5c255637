"""Runs programs from PyPI that were written for faster-whisper.

Each function takes the command that starts Python, a model and 16 kHz WAV files, and returns the
files' texts. All ask for int8 and one thread, and otherwise keep the program's defaults.
"""

import json
import site
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path
from socket import AF_UNIX, socket

from builds import run

REQUIREMENTS = (
    "faster-whisper==1.2.1",
    "SpeechRecognition[faster-whisper]==3.19.0",
    "whisper-ctranslate2==0.5.8",
    "wyoming-faster-whisper==3.8.1",
)

_RECOGNISE = """
import json, sys
import speech_recognition as sr

model, *files = sys.argv[1:]
settings = {"compute_type": "int8", "cpu_threads": 1}
recognise = sr.Recognizer().recognize_faster_whisper
texts = [recognise(sr.AudioData.from_file(f), model, init_options=settings) for f in files]
print(json.dumps(texts))
"""

_STABILISE = """
import json, sys, types

sys.modules["torchaudio"] = types.ModuleType("torchaudio")  # PyPI's needs CUDA, and is not called
import faster_whisper, stable_whisper

name, *files = sys.argv[1:]
model = stable_whisper.load_faster_whisper(name, compute_type="int8", cpu_threads=1)
results = [model.transcribe(faster_whisper.decode_audio(f), verbose=None) for f in files]
print(json.dumps(["".join(word.word for word in result.all_words()) for result in results]))
"""


def install(folder):
    """The Python of a new environment with the programs, which also sees this one's Harken."""
    python = folder / "bin" / "python"
    run("uv", "venv", "--python", sys.executable, folder)
    run("uv", "pip", "install", "--python", python, *REQUIREMENTS)
    run("uv", "pip", "install", "--python", python, "--no-deps", "stable-ts==2.19.1")  # our torch
    (packages,) = folder.glob("lib/python*/site-packages")
    lines = (f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    (packages / "harken.pth").write_text("".join(lines))
    return python


def whisper_ctranslate2(python, model, files, *flags):
    command = Path(python[0]).with_name("whisper-ctranslate2")
    flags += ("--model_directory" if Path(model).is_dir() else "--model", model)
    flags += ("--compute_type", "int8", "--threads", "1")
    with tempfile.TemporaryDirectory() as folder:
        log = run(*python, command, *files, *flags, "-o", folder, stderr=subprocess.STDOUT)
        assert "Error" not in log and "Harken ignores" not in log, log  # it exits with 0 regardless
        results = (Path(folder, f"{file.stem}.json").read_bytes() for file in files)
        return [json.loads(result)["text"] for result in results]


def speech_recognition(python, model, files):
    return _run_script(python, _RECOGNISE, model, *files)


def stable_ts(python, model, files):
    return _run_script(python, _STABILISE, model, *files)


def wyoming_faster_whisper(python, model, files):
    with tempfile.TemporaryDirectory() as folder:
        address = Path(folder, "socket")
        command = [*python, "-m", "wyoming_faster_whisper", "--uri", f"unix://{address}"]
        command += ["--data-dir", folder, "--model", model, "--language", "en"]
        command += ["--compute-type", "int8", "--cpu-threads", "1"]
        with subprocess.Popen(command) as server:
            try:
                while not address.exists():
                    assert server.poll() is None, "the server stopped"
                    time.sleep(0.05)
                info = _ask(address, [("describe", {}, b"")], "info")
                assert "de" in info["asr"][0]["models"][0]["languages"]
                return [_ask(address, _events(file), "transcript")["text"] for file in files]
            finally:
                server.terminate()


def _run_script(python, source, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "program.py")
        script.write_text(source)
        return json.loads(run(*python, script, *arguments))


def _events(file):
    layout = {"rate": 16000, "width": 2, "channels": 1}
    yield "transcribe", {"language": "en"}, b""
    yield "audio-start", layout, b""
    with wave.open(str(file)) as audio:
        while chunk := audio.readframes(4096):
            yield "audio-chunk", layout, chunk
    yield "audio-stop", {}, b""


def _ask(address, events, answer):
    from wyoming.event import Event, read_event, write_event

    with socket(AF_UNIX) as connection:
        connection.settimeout(120)
        connection.connect(str(address))
        with connection.makefile("rwb") as stream:
            for event in events:
                write_event(Event(*event), stream)
            reply = read_event(stream)
    assert reply is not None and reply.type == answer, reply
    return reply.data
