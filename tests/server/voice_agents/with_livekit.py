"""Prints, as JSON, what LiveKit's OpenAI class hears in each case. Takes a port and a PCM file."""

import asyncio
import json
import sys
from pathlib import Path

from livekit import rtc
from livekit.agents import APIConnectOptions, stt, utils
from livekit.plugins import openai

RATE = 16000
PACKET = RATE // 10 * 2  # bytes
LAST_WORD = "summer"  # a detector may end a turn at the comma before it
NO_RETRIES = APIConnectOptions(max_retry=0, timeout=60)
CASES = {
    "plain": {},
    "plain whisper-1": {"model": "whisper-1", "detect_language": True},
    "plain with hints": {"model": "gpt-transcribe", "language": ["en", "de"], "keywords": ["Ada"]},
    "realtime": {"use_realtime": True},
    "realtime with its own detector": {"model": "gpt-live-transcribe", "use_realtime": True},
}


def frame(pcm):
    return rtc.AudioFrame(pcm, RATE, 1, len(pcm) // 2)


async def speak(stream, pcm):
    """In real time, and then silence for ever, as from a microphone."""
    while True:
        stream.push_frame(frame(pcm[:PACKET].ljust(PACKET, b"\0")))
        pcm = pcm[PACKET:]
        await asyncio.sleep(0.1)


async def hear(service, pcm):
    if not service.capabilities.streaming:
        return (await service.recognize(frame(pcm), conn_options=NO_RETRIES)).alternatives
    turns = []
    async with service.stream(conn_options=NO_RETRIES) as stream:
        speaking = asyncio.create_task(speak(stream, pcm))
        try:
            async for event in stream:
                if event.type == stt.SpeechEventType.FINAL_TRANSCRIPT:
                    turns += event.alternatives
                    if LAST_WORD in turns[-1].text.lower():
                        return turns
        finally:
            speaking.cancel()


async def main(port, path):
    heard = {}
    async with utils.http_context.open():
        for name, settings in CASES.items():
            url = f"http://127.0.0.1:{port}/v1"
            async with openai.STT(base_url=url, api_key="dummy", **settings) as service:
                turns = await asyncio.wait_for(hear(service, Path(path).read_bytes()), 60)
            heard[name] = {"text": " ".join(t.text for t in turns), "language": turns[0].language}
    print(json.dumps(heard))


asyncio.run(main(*sys.argv[1:]))
