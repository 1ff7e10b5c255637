"""The library page with a transcript of ten hours: the time to open it, and to show a typed key.

It needs Playwright, and Chromium on the path.
"""

import json
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits
from benchmarks.server.load import serving
from benchmarks.server.search_library import SEGMENTS_AN_HOUR, WORDS_A_SEGMENT, running_words
from harken.server.library.database import connect, execute
from harken.server.library.indexing import index

HOURS, OPENING_SECONDS, KEY_SECONDS = 10, 2, 0.05
TYPED = " and these words are typed in"
# From each key's event to the frame after it.
WATCH_KEYS = """() => {
    window.delays = [];
    addEventListener("keydown", ({timeStamp}) =>
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))));
}"""


def add_recording(library: Path, speech: Path) -> None:
    rng, vocabulary, segments = random.Random(0), running_words(speech, "en"), []
    for start in range(0, 3600 * HOURS, 3600 // SEGMENTS_AN_HOUR):
        speaker = f"SPEAKER_0{start // 25 % 3}"
        words = [
            {"word": f" {word}", "start": start + n / 4, "end": start + (n + 1) / 4}
            | {"probability": rng.random(), "speaker": speaker}
            for n, word in enumerate(rng.choices(vocabulary, k=WORDS_A_SEGMENT))
        ]
        text, end = "".join(word["word"] for word in words), words[-1]["end"]
        segments.append(
            {"start": start, "end": end, "text": text, "words": words, "speaker": speaker}
        )
    engine = connect(library)
    with engine.begin() as connection:
        insert = """INSERT INTO recordings (id, name, created, bytes, duration, model, options,
                status, attempt, warnings, speakers)
            VALUES ('a', 'a', 0, 0, :duration, 'tiny', '{}', 'done', 1, '[]', '{}')"""
        execute(connection, insert, duration=3600 * HOURS)
        document = json.dumps({"segments": segments})
        execute(connection, "INSERT INTO transcripts VALUES ('a', :text)", text=document)
        execute(connection, "INSERT INTO playbacks (recording, status) VALUES ('a', 'preparing')")
        index(connection, "a", [(s["start"], s["text"].strip()) for s in segments])
    engine.dispose()


def main() -> None:
    args = benchmark_parser(__doc__, models=["tiny"], cache=False).parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        add_recording(Path(folder, "library.sqlite"), args.speech)
        with serving("--model=tiny", f"--data-dir={folder}") as http:
            offline = [
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--no-proxy-server",
            ]
            page = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=offline
            ).new_page()
            page.goto(str(http.base_url))
            page.locator("#recordings a").wait_for()
            began = time.perf_counter()
            page.evaluate("location.hash = '#/recording?id=a&t=30000'")
            page.wait_for_function("() => CSS.highlights.get('current')?.size")
            opening = time.perf_counter() - began
            page.keyboard.press("e")
            page.evaluate(WATCH_KEYS)
            page.keyboard.type(TYPED, delay=100)
            page.locator(".text", has_text=TYPED.strip()).wait_for()
            delays = [delay / 1000 for delay in page.evaluate("delays")]
    limits, typical = Limits(), statistics.median(delays)
    limits.check(opening <= OPENING_SECONDS, f"it opens in {opening:.2f} s, at most 2")
    shown, slowest = round(1000 * typical), round(1000 * max(delays))
    summary = f"a key shows in {shown} ms, at most 50; the slowest took {slowest}"
    limits.check(typical <= KEY_SECONDS, summary)
    limits.exit()


if __name__ == "__main__":
    main()
