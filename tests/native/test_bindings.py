"""The Rust and Node bindings, from the folder of `harken package`. Their own tests do the work."""

import os
import shutil

import numpy as np
import pytest

import harken
from builds import ROOT, require, run
from harken.writers import render
from helpers import clip, load_samples, recorded, words_of


@pytest.fixture(scope="module")
def fixtures(package, tmp_path_factory):
    """Recorded speech if there is any, a model, and what Python makes of them."""
    samples = clip("a")
    if speech := os.environ.get("HARKEN_SPEECH"):
        rows = recorded(ROOT / speech, "short")
        samples = load_samples(next(row for row in rows if 5 < float(row["seconds"]) < 7)["path"])
    pcm = np.round(samples * 32767).astype("<i2")
    folder, model = tmp_path_factory.mktemp("fixtures"), harken.load(package / "model", threads=1)
    timed = model.transcribe(pcm, word_timestamps=True)
    texts = {
        "timed.json": render(timed, "json"),
        "words.txt": "".join(f"{w.start:.3f} {w.end:.3f}{w.word}\n" for w in words_of(timed)),
        "narrow.srt": render(timed, "srt", max_line_width=20, max_line_count=1),
        "dictated.txt": model.transcribe(pcm, dictation=True).text,
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    pcm.tofile(folder / "speech.pcm")
    (folder / "model").symlink_to(package / "model")
    return folder


def check_push_to_talk(fixtures, *command, **settings):
    """One key press. At the end of the keys, the recorder runs to its own end."""
    arguments = fixtures / "model", "cat", fixtures / "speech.pcm"
    said = run(*command, *arguments, input=b"\n", **settings)
    assert said == (fixtures / "dictated.txt").read_text(encoding="utf-8") + "\n"


def test_rust(package, fixtures):
    require("cargo", "cargo")
    crate = package / "bindings/rust"
    shutil.copytree(ROOT / "bindings/rust/tests", crate / "tests")
    environment = os.environ | {"HARKEN_FIXTURES": str(fixtures)}
    run("cargo", "test", "--offline", cwd=crate, env=environment)
    run("cargo", "clippy", "--offline", "--all-targets", "--", "-Dwarnings", cwd=crate)
    check_push_to_talk(
        fixtures, crate / "target/debug/examples/push_to_talk", env={"PATH": os.defpath}
    )


def test_node(package, fixtures):
    require("npm", "npm")
    module = package / "bindings/node"
    shutil.copytree(ROOT / "bindings/node/test", module / "test")
    run("npm", "install", "--no-audit", "--no-save", "typescript@5", cwd=module)
    environment = os.environ | {"HARKEN_FIXTURES": str(fixtures)}
    run("node", "--test", "test/speech.test.js", cwd=module, env=environment)
    strict = "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"
    run("npx", "tsc", *strict, "test/types.ts", cwd=module)
    check_push_to_talk(fixtures, "node", module / "examples/push-to-talk.js")
