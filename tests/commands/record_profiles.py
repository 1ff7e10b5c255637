"""Records the profiles in `profiles/`, each with a planted cause. It needs two idle cores.

PYTHONPATH=tests/support python tests/commands/record_profiles.py
"""

import gzip
import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Thread

import harken
from harken.profiling.replay import replay
from helpers import RATE, clip

FOLDER = Path(__file__).with_name("profiles")


def record(name, model, *, real_time=False, **options):
    model.transcribe(clip("a"), language="en", word_timestamps=True)
    with model.stream(language="en", **options) as stream, model.profile() as profile:
        list(replay(stream, clip("long")[: 8 * RATE], RATE, real_time=real_time))
    rounded = json.loads(
        profile._recorded.to_json(), parse_float=lambda text: round(float(text), 6)
    )
    (FOLDER / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(rounded).encode(), mtime=0))


def main():
    FOLDER.mkdir(exist_ok=True)
    base = harken.load("base", threads=2)
    record("rule", base)
    record("update_interval", base, update_interval=3)
    record("computing", harken.load("turbo", threads=1), silence_cache=False)
    with ExitStack() as stack:
        for _ in range(2):
            neighbour = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.enter_context(neighbour)
            stack.callback(neighbour.kill)
        record("busy_neighbour", base)

    def transcribe_files():
        while not done.is_set():
            base.transcribe(clip("long"), language="en")

    done, files = Event(), Thread(target=transcribe_files)
    files.start()
    record("other_calls", base, real_time=True)
    done.set()
    files.join()


if __name__ == "__main__":
    main()
