"""A library as a killed server left it, with the replies that the server gave about it."""

import json
import sqlite3
import sys
from contextlib import closing

import numpy as np

from compatibility.makers.archive import pack
from compatibility.samples import EXPORTS
from harken.server.library.schema import MIGRATIONS
from helpers import RATE, clip, clip_path, encode, silence
from server.service import RECORDINGS, Server, until

# The server, but it never finishes a recording's second part, and takes no jobs if told so.
_HELD_BACK = """
import os, sys, time
from harken.cli import main
from harken.server.node import Node
from harken.server.queue.worker import Worker
transcribe, run = Worker.transcribe, Node.run
Worker.transcribe = lambda *given: time.sleep(3600) if given[-1] else transcribe(*given)
Node.run = lambda *given, works: run(*given, works="IDLE" not in os.environ)
main(sys.argv[sys.argv.index("serve"):])
"""


def make(work, output):
    wrapper = (sys.executable, "-c", _HELD_BACK)
    conversation = np.concatenate([clip("a"), silence(0.8), clip("b")])
    long = silence(365)
    for name, start in (("word", 1), ("thanks", 362)):
        long[start * RATE :][: len(clip(name))] = clip(name)

    server = Server(work, wrapper=wrapper)
    try:
        server.ready()
        done = server.submit(encode(conversation, "ogg", "libopus"), "done é.ogg", speakers=True)
        server.wait(done)
        server.http.patch(f"{RECORDINGS}/{done}", json={"speakers": {"SPEAKER_00": "Narrator"}})
        edits = {"revision": 0, "passages": {1: [{"text": "Please bring yours.", "speaker": "Jo"}]}}
        server.http.patch(f"{RECORDINGS}/{done}/passages", json=edits).raise_for_status()
        voice = {"recording": done, "speaker": "SPEAKER_00"}
        server.http.post("/library/voices", json=voice).raise_for_status()
        server.playback(done)
        half = server.submit(encode(long, "flac", "flac"), "half done.flac", language="en")
        finished_parts = "SELECT 1 FROM parts WHERE document IS NOT NULL"
        until(lambda: _run(server, finished_parts), f"the first part of {half}")
    finally:
        server.kill()

    server = Server(work, wrapper=wrapper, env={"IDLE": "1"})
    try:
        server.ready()
        server.submit(clip_path("thanks"), "queued.flac", speakers=True, hotwords="you")
        server.act(server.submit(clip_path("word"), "cancelled.flac"), "cancel")
        replies = {
            "recordings": {x["name"]: x for x in server.http.get(RECORDINGS).json()["data"]},
            "exports": {format: server.export(done, format).text for format in EXPORTS},
            "search": {words: server.search(words) for words in ("river", "IMPORTANT proj")},
        }
    finally:
        server.kill()

    _run(server, "VACUUM")  # closing also moves the write-ahead log into the database
    (work / "replies.json").write_text(json.dumps(replies, indent=1), encoding="utf-8")
    files = [work / "replies.json", server.data / "library.sqlite", *server.data.glob("*/**/*")]
    pack(output / f"library-{len(MIGRATIONS)}.zip", work, files)


def _run(server, statement):
    with closing(sqlite3.connect(server.data / "library.sqlite")) as database:
        return database.execute(statement).fetchall()
