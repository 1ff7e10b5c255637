"""The installed SDK: its files, its examples, and its results beside Python's."""

import ctypes as c
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import harken
from builds import ROOT, build_examples, require, run
from harken.cli import main
from harken.loading.cache import find_bundle
from harken.native.runtime import library_path
from harken.writers import render
from helpers import RATE, clip, encode, load_samples, recorded, text_of, word_error, words_of

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")


@pytest.fixture(scope="module")
def prefix(package):
    return package


@pytest.fixture(scope="module")
def library(prefix):
    names = ("libharken.so.1", "libharken.1.dylib", "harken.dll")
    (path,) = (path for name in names for path in prefix.rglob(name))
    return path


@pytest.fixture(scope="module")
def example(prefix, library, tmp_path_factory):
    folder = build_examples(prefix, tmp_path_factory.mktemp("examples"))
    environment = {**os.environ, "PATH": str(library.parent)}  # where Windows looks for libraries

    def start(name, *arguments, **settings):
        return run(folder / name, *arguments, env=environment, **settings)

    start.folder = folder
    return start


@pytest.fixture(scope="module")
def bundle(package):
    return package / "model"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A WAV of 44.1 kHz stereo and its text: recorded speech, if there is any."""
    samples, text = clip("a"), text_of("a")
    if speech := os.environ.get("HARKEN_SPEECH"):
        row = next(row for row in recorded(Path(speech), "short") if float(row["seconds"]) > 5)
        samples, text = load_samples(row["path"]), row["text"]
    path = tmp_path_factory.mktemp("audio") / "speech.wav"
    path.write_bytes(encode(samples))
    samples = load_samples(path, 44100)
    path.write_bytes(encode([samples, samples / 2], rate=44100, tags={"title": "odd"}))
    return path, text


def test_the_c_example_gives_pythons_words(example, bundle, recording, tiny):
    path, text = recording
    result = tiny.transcribe(path, word_timestamps=True)
    assert word_error(text, result.text) < 0.25
    expected = "".join(f"{w.start:.2f}\t{w.end:.2f}\t{w.word}\n" for w in words_of(result))
    assert example("file_c", bundle, path) == expected


def test_the_c_example_loads_a_folder_of_auto(example, bundle, recording, tmp_path):
    members = {"parakeet": find_bundle("parakeet", None), "turbo": bundle, "small": bundle}
    for name, member in members.items():
        (tmp_path / name).symlink_to(member)
    manifest = {"format": 3, "name": "auto", "family": "auto", "precision": "int8", "files": {}}
    manifest["members"] = {name: name for name in members}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    result = harken.load(tmp_path).transcribe(recording[0], word_timestamps=True)
    expected = "".join(f"{w.start:.2f}\t{w.end:.2f}\t{w.word}\n" for w in words_of(result))
    assert expected and example("file_c", tmp_path, recording[0]) == expected


def test_the_cpp_example_gives_pythons_subtitles(example, bundle, recording, tiny):
    result = tiny.transcribe(recording[0], speakers=True)
    expected = render(result, "srt", max_line_width=42, max_line_count=2)
    assert "[SPEAKER_00]" in expected
    assert example("file_cpp", bundle, recording[0]) == expected


@pytest.mark.parametrize("name", ["live_c", "live_cpp"])
def test_the_live_examples(example, bundle, recording, name):
    path, text = recording
    assert word_error(text, example(name, bundle, input=path.read_bytes())) < 0.25


@linux_only
def test_the_runtime_is_named_or_beside_the_library(example, library, bundle, recording, tmp_path):
    folder = tmp_path / "données 音声"
    folder.mkdir()
    shutil.copy(library, folder)
    (folder / "modèle").symlink_to(bundle)

    def start(*runtime):
        command = [example.folder / "file_c", folder / "modèle", recording[0], *runtime]
        environment = {"LD_LIBRARY_PATH": str(folder), "LC_ALL": "C"}
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")

    assert f"ONNX Runtime's library is not in {folder};" in start().stderr
    assert f"cannot load ONNX Runtime from {folder}" in start(folder / "absent").stderr
    named = start(library_path())
    assert named.returncode == 0 and named.stdout
    for name in ("libonnxruntime.so.1", "libonnxruntime.so.2"):
        (folder / name).touch()
    assert "remove one" in start().stderr


@linux_only
def test_the_library_is_small_and_shows_only_its_interface(prefix, library):
    header = (prefix / "include/harken/harken.h").read_text()
    declared = set(re.findall(r"^HARKEN_API [^(]*\b(harken_\w+)\(", header, re.MULTILINE))
    exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert set(exported) == declared
    assert library.stat().st_size < 5_000_000
    dynamic = run("readelf", "--dynamic", library)
    needed = set(re.findall(r"NEEDED.*\[(?:lib)?([a-z_+]+)", dynamic))
    assert needed <= {"z", "stdc++", "m", "gcc_s", "c", "dl", "pthread", "ld"}
    assert "PATH" not in dynamic


@linux_only
def test_a_program_from_pkg_config_runs_with_an_empty_environment(
    library, bundle, recording, tmp_path
):
    require("pkg-config", "pkgconf")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "harken", env=environment))
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run("cc", *strict, ROOT / "cpp/examples/file.c", *flags, "-o", tmp_path / "file")
    said = run(tmp_path / "file", bundle, recording[0], env={})
    assert (
        word_error(recording[1], " ".join(line.split("\t")[2] for line in said.splitlines())) < 0.25
    )


def test_a_package_has_one_drafter_and_every_licence(package):
    assert len(list(package.rglob("*.drafter"))) == 1
    assert not list(package.rglob(".*"))
    texts = {path.name: path.read_text() for path in (package / "share/doc/harken").iterdir()}
    mit = (
        "onnxruntime.LICENSE nlohmann-json.LICENSE whisper.LICENSE vad.LICENSE segmentation.NOTICE"
    )
    assert all("Permission is hereby granted" in texts[name] for name in ("LICENSE", *mit.split()))
    assert all("END OF TERMS" in texts[name] for name in ("speaker.LICENSE", "embedding.NOTICE"))


def test_a_package_without_a_model_has_all_the_drafters(tmp_path):
    assert main(["package", "--no-model", "-o", str(tmp_path)]) == 0
    assert len(list(tmp_path.rglob("*.drafter"))) == 5 and not (tmp_path / "model").exists()


def test_a_bundle_is_packaged_as_it_is(bundle, tmp_path):
    assert main(["package", str(bundle), "-o", str(tmp_path / "kit")]) == 0
    assert main(["package", str(bundle), "-o", str(bundle / "kit")]) == 2
    assert sorted(os.listdir(tmp_path / "kit/model")) == sorted(os.listdir(bundle))


def test_packaging_replaces_nothing_and_leaves_nothing_after_a_failure(tmp_path, capsys):
    (tmp_path / "main.c").write_text("mine")
    assert main(["package", "tiny", "-o", str(tmp_path)]) == 2
    assert "new or empty folder" in capsys.readouterr().err
    assert main(["package", "tiny", "--target-size", "1MB", "-o", str(tmp_path / "kit")]) != 0
    assert os.listdir(tmp_path) == ["main.c"]


# The structs of version 0.1, as a program built against it lays them out. They may only grow.


def record(**fields):
    def plain(self):
        values = {}
        for name, kind in fields.items():
            value = getattr(self, name)
            if isinstance(kind, list):
                value = value[: getattr(self, f"{name}_count")]
                values[name] = [
                    item[0].plain() if hasattr(item, "contents") else item for item in value
                ]
            else:
                values[name] = value.decode() if kind is c.c_char_p else value
        return values

    layout = []
    for name, kind in fields.items():
        is_list = isinstance(kind, list)
        layout += (
            [(name, c.POINTER(kind[0])), (f"{name}_count", c.c_size_t)]
            if is_list
            else [(name, kind)]
        )
    return c.POINTER(type("Record", (c.Structure,), {"_fields_": layout, "plain": plain}))


TEXT, REAL, INT = c.c_char_p, c.c_double, c.c_int
SCORES = ("temperature", "avg_logprob", "compression_ratio", "no_speech_prob")
WORD = record(word=TEXT, start=REAL, end=REAL, probability=REAL, speaker=INT)
SEGMENT = record(
    text=TEXT, start=REAL, end=REAL, id=INT, speaker=INT, language=TEXT, words=[WORD], tokens=[INT],
    **dict.fromkeys(SCORES, REAL),
)  # fmt: skip
ENDING = {"dropped": [record(start=REAL, end=REAL, reason=TEXT)], "warnings": [TEXT]}
TURN = record(start=REAL, end=REAL, speaker=INT)
TRANSCRIPT = record(
    text=TEXT, language=TEXT, duration=REAL, segments=[SEGMENT], turns=[TURN], **ENDING
)
UPDATE = record(
    confirmed=TEXT, hypothesis=TEXT, language=TEXT, time=REAL, lag=REAL, utterance_ended=c.c_bool,
    words=[WORD], hypothesis_words=[WORD], segments=[SEGMENT], **ENDING,
)  # fmt: skip
PROFILE = record(
    spans=[record(name=TEXT, start=REAL, duration=REAL, thread=INT)],
    counters=[record(name=TEXT, value=c.c_int64)],
)


def assert_same(found, expected):
    if isinstance(found, dict):
        for name, value in found.items():
            if name == "speaker":
                value = None if value == -1 else f"SPEAKER_{value:02d}"
            assert_same(value, getattr(expected, name))
    elif isinstance(found, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert (found.decode() if isinstance(found, bytes) else found) == expected


class Interface:
    def __init__(self, library, bundle):
        self.library = c.CDLL(str(library))
        self.model = self.make("model_load", str(bundle).encode(), self.options(verify=False))

    def call(self, name, *arguments):
        function = getattr(self.library, f"harken_{name}")
        function.restype = c.c_void_p
        assert function(*arguments) is None

    def make(self, name, *arguments, kind=c.c_void_p):
        result = kind()
        self.call(name, *arguments, c.byref(result))
        return result if kind is c.c_void_p else result[0].plain()

    def options(self, **values):
        options = self.make("options_create")
        for name, value in values.items():
            self.call("options_set_json", options, name.encode(), json.dumps(value).encode())
        return options

    def transcribe(self, samples, **values):
        arguments = self.model, *audio(samples), RATE, 1, self.options(**values)
        return self.make("transcribe", *arguments, kind=TRANSCRIPT)


def audio(samples):
    return samples.ctypes.data_as(c.c_void_p), c.c_size_t(len(samples))


@pytest.fixture(scope="module")
def api(library, bundle):
    return Interface(library, bundle)


def test_a_transcript_has_pythons_fields(api, tiny):
    samples = np.concatenate([clip("a"), clip("b")])
    options = {"speakers": 2, "hotwords": ["音声" * 200]}
    expected = tiny.transcribe(samples, **options)
    assert len(expected.turns) > 1 and expected.warnings
    assert_same(api.transcribe(samples, **options), expected)


def test_updates_have_pythons_fields(api, tiny):
    stream = api.make("stream_open", api.model, RATE, 1, api.options(end_silence=1))
    confirmed = ""
    with tiny.stream(end_silence=1) as reference:
        for part in [*np.array_split(clip("a"), 3), None]:
            if part is not None:
                reference.feed(part)
                api.call("stream_feed", stream, *audio(part))
            step = "finish" if part is None else "update"
            found = api.make(f"stream_{step}", stream, kind=UPDATE)
            assert found.pop("warnings") == []
            found["language"] = found["language"] or None
            assert_same(found, getattr(reference, step)())
            confirmed += found["confirmed"]
    assert word_error(text_of("a"), confirmed) < 0.1


@pytest.mark.parametrize("drafter", ["auto", None])
def test_the_installed_drafter_is_found(api, drafter):
    api.call("profile_start", api.model)
    text = api.transcribe(clip("a"), drafter=drafter)["text"]
    profile = api.make("profile_stop", api.model, kind=PROFILE)
    counters = {counter["name"]: counter["value"] for counter in profile["counters"]}
    assert word_error(text_of("a"), text) == 0
    assert any(span["name"] == "draft" for span in profile["spans"]) == bool(drafter)
    assert (counters.get("accepted_tokens", 0) > 0) == bool(drafter)


def test_the_version_is_the_packages(api):
    api.library.harken_version.restype = c.c_char_p
    assert (
        f'version = "{api.library.harken_version().decode()}"'
        in (ROOT / "pyproject.toml").read_text()
    )
