"""Prints, as JSON, what Pipecat's OpenAI classes hear in each case. Takes a port and a PCM file."""

import asyncio
import json
import sys
from pathlib import Path

from pipecat.frames.frames import (
    EndFrame,
    ErrorFrame,
    InputAudioRawFrame,
    TranscriptionFrame,
    VADUserStartedSpeakingFrame,
    VADUserStoppedSpeakingFrame,
)
from pipecat.observers.base_observer import BaseObserver
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.services.openai.stt import OpenAIRealtimeSTTService, OpenAISTTService
from pipecat.workers.runner import WorkerRunner

RATE = 16000
PACKET = RATE // 10 * 2  # bytes


class FirstResult(BaseObserver):
    def __init__(self):
        super().__init__()
        self.frame = None

    async def on_push_frame(self, data):
        if isinstance(data.frame, TranscriptionFrame | ErrorFrame):
            self.frame = self.frame or data.frame


async def hear(service, pcm):
    result = FirstResult()
    worker = PipelineWorker(
        Pipeline([service]),
        params=PipelineParams(audio_in_sample_rate=RATE),
        observers=[result],
        enable_rtvi=False,
    )

    async def say(audio):
        for start in range(0, len(audio), PACKET):
            await worker.queue_frame(InputAudioRawFrame(audio[start : start + PACKET], RATE, 1))
            await asyncio.sleep(0.1)

    @worker.event_handler("on_pipeline_started")
    async def speak(*_):
        await worker.queue_frame(VADUserStartedSpeakingFrame())
        await say(pcm + bytes(2 * PACKET))
        await worker.queue_frame(VADUserStoppedSpeakingFrame())
        while not result.frame:
            await say(bytes(PACKET))
        await worker.queue_frame(EndFrame())

    runner = WorkerRunner()
    await runner.add_workers(worker)
    await runner.run()
    assert isinstance(result.frame, TranscriptionFrame), result.frame
    return {"text": result.frame.text}


async def main(port, path):
    plain = {"base_url": f"http://127.0.0.1:{port}/v1", "api_key": "dummy"}
    realtime = {"base_url": f"ws://127.0.0.1:{port}/v1/realtime", "api_key": "dummy"}
    services = {
        "plain": OpenAISTTService(**plain),
        "plain with probabilities": OpenAISTTService(**plain, include_prob_metrics=True),
        "realtime": OpenAIRealtimeSTTService(**realtime),
        "realtime with the server's turns": OpenAIRealtimeSTTService(
            **realtime, turn_detection={"type": "server_vad"}
        ),
        "realtime with the server's default turns": OpenAIRealtimeSTTService(
            **realtime,
            turn_detection=None,
            settings=OpenAIRealtimeSTTService.Settings(model="gpt-4o-transcribe"),
        ),
    }
    pcm = Path(path).read_bytes()
    heard = {name: await asyncio.wait_for(hear(s, pcm), 20) for name, s in services.items()}
    print(json.dumps(heard))


asyncio.run(main(*sys.argv[1:]))
