"""The latency of several Realtime sessions that speak to one server at once, in real time."""

import argparse
import base64
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from websockets.sync.client import ClientConnection, connect

from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Samples, joined_words
from benchmarks.engines.adapters import SAMPLE_RATE
from benchmarks.live.latency import Shown, measure, summary
from benchmarks.server.load import serving
from harken.evaluate.scoring import word_errors

PACKET = SAMPLE_RATE // 10
MOST_LATENCY = 1.0
CLIPS_EACH = 3
SETTINGS = {
    "format": {"type": "audio/pcm", "rate": SAMPLE_RATE},
    "transcription": {"language": "en"},
    "turn_detection": None,
}


def speak(socket: ClientConnection, samples: Samples, began: float) -> None:
    pcm = (32767 * samples.clip(-1, 1)).astype("<i2")
    for start in range(0, len(pcm), PACKET):
        time.sleep(max(0, began + (start + PACKET) / SAMPLE_RATE - time.perf_counter()))
        audio = base64.b64encode(pcm[start : start + PACKET].tobytes()).decode()
        socket.send(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))
    socket.send(json.dumps({"type": "input_audio_buffer.commit"}))


def session(url: str, samples: Samples) -> list[Shown]:
    updates, confirmed = [], ""
    with connect(url) as socket:
        socket.send(
            json.dumps({"type": "session.update", "session": {"audio": {"input": SETTINGS}}})
        )
        began = time.perf_counter()
        threading.Thread(target=speak, args=(socket, samples, began), daemon=True).start()
        for event in map(json.loads, socket):
            now = time.perf_counter() - began
            if event["type"] == "error":
                raise SystemExit(event["error"]["message"])
            if event["type"].endswith(".delta"):
                confirmed += event["delta"]
            elif event["type"] == "harken.hypothesis":
                updates.append(Shown(now, now, confirmed, event["text"]))
                confirmed = ""
            elif event["type"].endswith(".completed"):
                break
    return updates


def check(args: argparse.Namespace, model: str, limits: Limits) -> None:
    talks = [
        joined_words(args.speech, slice(i * CLIPS_EACH, (i + 1) * CLIPS_EACH))
        for i in range(args.sessions)
    ]
    flags = (f"--model={model}", f"--threads={args.threads}", f"--max-streams={args.sessions}")
    with serving(*flags) as http, ThreadPoolExecutor(args.sessions) as pool:
        url = str(http.base_url.copy_with(scheme="ws", path="/v1/realtime"))
        runs = list(pool.map(lambda talk: session(url, talk[0]), talks))

    rows, hypothesis = [], []
    for (samples, reference), updates in zip(talks, runs, strict=True):
        result = measure(reference, updates)
        truth = " ".join(word for word, _, _ in reference)
        errors = word_errors(truth, "".join(update.confirmed for update in updates))
        latencies = map(summary, (result.hypothesis, result.confirmed))
        rows.append([round(len(samples) / SAMPLE_RATE), *latencies, percent(errors.rate)])
        hypothesis += result.hypothesis
    header = ["seconds", "hypothesis (p95)", "confirmed (p95)", "WER"]
    print_table(f"{model}, {args.sessions} sessions", header, rows)
    mean = np.mean(hypothesis)
    limits.check(mean <= MOST_LATENCY, f"hypothesis latency {mean:.2f} s, at most {MOST_LATENCY}")


def main() -> None:
    parser = benchmark_parser(__doc__, models=["base"], cache=False)
    parser.add_argument("--sessions", type=int, choices=range(1, 11), default=8, metavar="N")
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
