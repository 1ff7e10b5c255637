"""Puts recordings with given texts straight into a library, as a finished job would have."""

import json
import time
from contextlib import contextmanager
from dataclasses import asdict

from harken.server.library.database import connect, execute
from harken.server.library.indexing import index, index_names
from harken.server.library.storage import audio_key
from helpers import encode, silence


@contextmanager
def opened(server):
    engine = connect(server.data / "library.sqlite")
    yield engine
    engine.dispose()


def segment(start, text, speaker=None, pace=0.4, language=None):
    words = [
        {"word": f" {word}", "start": round(start + pace * n, 2), "probability": 0.9}
        for n, word in enumerate(text.split())
    ]
    words = [word | {"end": round(word["start"] + pace, 2), "speaker": speaker} for word in words]
    fields = {"start": start, "end": words[-1]["end"] if words else start, "speaker": speaker}
    return fields | {"text": f" {text}", "tokens": [], "words": words, "language": language}


def add(engine, id, segments, name=None, language=None, status="done", warnings=(), dropped=()):
    segments = [segment(4 * n, s) if isinstance(s, str) else s for n, s in enumerate(segments)]
    segments = [s | {"language": s["language"] or language or "en"} for s in segments]
    duration = max([0, *(s["end"] for s in segments), *(gap.end for gap in dropped)]) + 1
    speakers = {s["speaker"]: s["speaker"] for s in segments if s["speaker"]}
    document = {"segments": segments, "duration": duration, "warnings": warnings}
    document |= {"dropped": list(map(asdict, dropped))}
    warnings = [*warnings, *map(str, dropped)]
    with engine.begin() as connection:
        execute(
            connection,
            """INSERT INTO recordings (id, name, file_name, created, bytes, duration, model,
                options, status, attempt, language, warnings, speakers)
            VALUES (:id, :name, :name, :now, 0, :duration, 'tiny', '{}', :status, 1, :language,
                :warnings, :speakers)""",
            **{"id": id, "name": name or id, "now": time.time(), "duration": duration},
            **{"status": status, "language": language},
            **{"warnings": json.dumps(warnings), "speakers": json.dumps(speakers)},
        )
        if status == "done":
            insert = "INSERT INTO transcripts VALUES (:id, :document)"
            execute(connection, insert, id=id, document=json.dumps(document))
            index(connection, id, [(s["start"], s["text"].strip()) for s in segments])
        index_names(connection, id)


def add_with_audio(server, id, segments, **more):
    """The audio is silence, so the page can play it, and corrections can be saved."""
    with opened(server) as engine:
        add(engine, id, segments, **more)
    audio = encode(silence(server.job(id)["duration"]))
    (path := server.data / audio_key(id)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(audio)
    server.sql("UPDATE recordings SET bytes = ?, file_name = 'a.wav' WHERE id = ?", len(audio), id)
    return id
