"""Spoken commands, sent in real time by Wyoming's client: their text, and the wait for it."""

import argparse
import asyncio
import json
import os
import socket
import time
from pathlib import Path

import av
import numpy as np
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

from benchmarks.common.arguments import add_limit, add_models
from benchmarks.common.report import Limits, check_each_model, print_table
from benchmarks.common.speech import Samples
from benchmarks.engines.adapters import SAMPLE_RATE
from benchmarks.server.load import serving, wav
from harken.evaluate.scoring import word_errors

COMMANDS = Path(__file__).parent / "commands"
FORMAT = {"rate": SAMPLE_RATE, "width": 2, "channels": 1}
PACKET = SAMPLE_RATE // 50
LEAD_IN = 0.3  # seconds between the wake word and the command
ROOM_NOISE = 10 ** (-65 / 20)
MOST_WAIT = 0.15
DEVICES = (
    "kitchen lights,bedroom fan,front door,garage door,back window,vacuum cleaner,office lamp,"
    "hallway lights,thermostat,porch light,coffee maker,bathroom heater,garden sprinkler,television"
)


def heard(number: int, silence: float) -> Samples:
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    with av.open(COMMANDS / f"{number:02}.opus") as container:
        frames = [*container.decode(audio=0), None]
    speech = np.concatenate([out.to_ndarray()[0] for f in frames for out in resampler.resample(f)])
    samples = np.pad(speech, (round(LEAD_IN * SAMPLE_RATE), round(silence * SAMPLE_RATE)))
    return samples + np.random.default_rng(number).normal(0, ROOM_NOISE, len(samples))


async def ask(port: int, samples: Samples) -> tuple[str, float]:
    """The answer, and the seconds from the audio's end to it."""
    pcm = (32767 * samples.clip(-1, 1)).astype("<i2")
    async with AsyncTcpClient("127.0.0.1", port) as client:
        await client.write_event(Transcribe(language="en").event())
        await client.write_event(AudioStart(**FORMAT).event())
        began = time.perf_counter()
        for start in range(0, len(pcm), PACKET):
            packet = pcm[start : start + PACKET]
            await asyncio.sleep(began + (start + len(packet)) / SAMPLE_RATE - time.perf_counter())
            await client.write_event(AudioChunk(audio=packet.tobytes(), **FORMAT).event())
        await client.write_event(AudioStop().event())
        event = await client.read_event()
        wait = time.perf_counter() - began - len(pcm) / SAMPLE_RATE
    if not (event and Transcript.is_type(event.type)):
        raise SystemExit(f"the server answered {event}")
    return Transcript.from_event(event).text, wait


def check(args: argparse.Namespace, model: str, limits: Limits) -> None:
    texts = json.loads((COMMANDS / "texts.json").read_text(encoding="utf-8"))[: args.limit]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    rows, mistakes, verdicts = [], [], []
    flags = [f"--model={model}", f"--threads={args.threads}", f"--wyoming={port}"]
    fields = {"language": "en"}
    if args.hotwords:
        flags.append(f"--wyoming-hotwords={DEVICES}")
        fields["keywords"] = DEVICES
    with serving(*flags) as http:
        asyncio.run(ask(port, heard(0, 0)))  # warms the model up
        for silence in args.silences:
            waits, right, right_as_file = [], 0, 0
            for number, truth in enumerate(texts):
                samples = heard(number, silence)
                text, wait = asyncio.run(ask(port, samples))
                as_file = http.post(
                    "/v1/audio/transcriptions", files={"file": wav(samples)}, data=fields
                ).json()["text"]
                waits.append(wait)
                is_right = word_errors(truth, text).rate == 0
                right += is_right
                right_as_file += word_errors(truth, as_file).rate == 0
                if not is_right:
                    mistakes.append([silence, truth, text, as_file])
            times = (f"{seconds:.3f}" for seconds in np.percentile(waits, [50, 90, 100]))
            rows.append([silence, right, right_as_file, *times, f"{os.getloadavg()[0]:.1f}"])
            after = f"after {silence:g} s of silence"
            verdicts.append((right == len(texts), f"{after}, {right} of {len(texts)} are right"))
            longest = f"{after}, the longest wait is {max(waits):.3f} s, at most {MOST_WAIT}"
            verdicts.append((max(waits) <= MOST_WAIT, longest))
    header = ["silence", "right", "right as a file", "median wait", "p90", "longest", "load"]
    print_table(f"{model}, {len(texts)} commands", header, rows)
    if mistakes:
        print_table("Mistakes", ["silence", "said", "answer", "as a file"], mistakes)
    for met, limit in verdicts:
        limits.check(met, limit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models(parser, ["base"])
    add_limit(parser)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--no-hotwords", dest="hotwords", action="store_false")
    parser.add_argument(
        "--silences",
        type=float,
        nargs="+",
        default=[0.7, 0],
        metavar="SECONDS",
        help="between the end of the speech and the end of the audio (default: 0.7 0)",
    )
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
