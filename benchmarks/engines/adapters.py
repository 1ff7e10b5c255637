"""Harken and its peers behind one call. Each imports its library only when it is loaded."""

import ctypes
import io
import json
import os
import socket
import subprocess
import sys
import time
import wave
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.transcripts import Segment, Transcript

HARKEN = "harken"
HARKEN_BASELINE = "harken-baseline"  # another version, installed for another Python
FASTER_WHISPER = "faster-whisper"
FASTER_WHISPER_BATCHED = "faster-whisper-batched"
OPENVINO = "openvino"
WHISPER_CPP = "whisper.cpp"
PEERS = [FASTER_WHISPER, FASTER_WHISPER_BATCHED, OPENVINO, WHISPER_CPP]  # for Whisper
ONNX_ASR = "onnx-asr"  # for Parakeet
PARAKEET = "parakeet"

SAMPLE_RATE = 16_000
WINDOW_SAMPLES = 30 * SAMPLE_RATE


@dataclass(frozen=True)
class Setup:
    """How to load an engine. Every engine decodes greedily, unless a call has `beam_size`.

    With `fastest`, a peer gives up whatever costs it time: fallback, the previous text as a
    prompt, and timestamps within one window. Harken always keeps its defaults.
    """

    engine: str
    model: str
    threads: int
    precision: str = "int8"
    fastest: bool = False
    peer_models: Path | None = None
    whisper_cpp: Path | None = None
    device: str = "cpu"

    def converted_folder(self, name: str) -> str:
        if self.peer_models is None:
            raise ValueError(f"{self.engine} needs the folder of the peers' models")
        return str(self.peer_models / name)

    def converted_model(self, folder: str, suffix: str = "") -> str:
        return str(Path(self.converted_folder(folder), self.model + suffix).resolve(strict=True))


class Engine(ABC):
    @abstractmethod
    def transcribe(self, audio: Any, language: str | None, **options: Any) -> Transcript:
        """Transcribe 16 kHz float samples. `options` go to the engine under its own names."""

    def peak_megabytes(self) -> float:
        return peak_megabytes(os.getpid())

    def close(self) -> None:  # noqa: B027 - only an engine with a process of its own needs it
        pass


class Harken(Engine):
    def __init__(self, setup: Setup) -> None:
        import harken

        self.model = harken.load(
            setup.model, precision=setup.precision, device=setup.device, threads=setup.threads
        )

    def transcribe(self, audio: Any, language: str | None, **options: Any) -> Transcript:
        """With the option `as_stream`, the text that a stream confirms."""
        if options.pop("as_stream", False):
            return self._replay(audio, language, **options)
        result = self.model.transcribe(audio, language=language, **options)
        transcript = _transcript(result.text, result.language, result.segments)
        return replace(transcript, dropped=[(lost.start, lost.end) for lost in result.dropped])

    def _replay(self, audio: Any, language: str | None, **options: Any) -> Transcript:
        from harken.profiling.replay import replay

        with self.model.stream(language=language, **options) as stream:
            updates = [timed.update for timed in replay(stream, audio, SAMPLE_RATE)]
        written: Counter[str | None] = Counter()
        for update in updates:
            written[update.language] += len(update.confirmed)
        return Transcript(
            "".join(update.confirmed for update in updates),
            # As for a file, the language in which most of the text is written.
            max(+written, key=written.__getitem__, default=None),
            dropped=[(lost.start, lost.end) for update in updates for lost in update.dropped],
        )


class FasterWhisper(Engine):
    def __init__(self, setup: Setup) -> None:
        # CTranslate2 imports these for its converters if it can. They would count as its memory.
        _hide_modules("torch", "transformers")
        from faster_whisper import BatchedInferencePipeline, WhisperModel

        self.fastest = setup.fastest
        self.batched = setup.engine == FASTER_WHISPER_BATCHED
        model = WhisperModel(
            setup.converted_model("ctranslate2"),
            device=setup.device,
            compute_type="int8" if setup.device == "cpu" else "float16",
            cpu_threads=setup.threads,
        )
        self.pipeline = BatchedInferencePipeline(model) if self.batched else model

    def transcribe(self, audio: Any, language: str | None, **options: Any) -> Transcript:
        if self.fastest:
            options |= {
                "temperature": 0.0,
                "condition_on_previous_text": False,
                "without_timestamps": self.batched or len(audio) <= WINDOW_SAMPLES,
            }
        # With word times it goes on to encode the audio after the last word as another window.
        most_segments = 1 if options.pop("one_window", False) else None
        lazy_segments, info = self.pipeline.transcribe(
            audio, language=language, best_of=1, **{"beam_size": 1} | options
        )
        segments = list(islice(lazy_segments, most_segments))
        return _transcript("".join(segment.text for segment in segments), info.language, segments)


class OpenVino(Engine):
    def __init__(self, setup: Setup) -> None:
        disable_telemetry()
        import openvino_genai

        self.pipeline = openvino_genai.WhisperPipeline(
            setup.converted_model("openvino"), "CPU", INFERENCE_NUM_THREADS=setup.threads
        )

    def transcribe(self, audio: Any, language: str | None, **options: Any) -> Transcript:
        if "beam_size" in options:
            options["num_beams"] = options.pop("beam_size")
        result = self.pipeline.generate(
            audio, language=f"<|{language}|>", task="transcribe", **options
        )
        return Transcript(result.texts[0], language)


class WhisperCpp(Engine):
    """Through whisper-server on the loopback, since whisper-cli loads the model on every call."""

    def __init__(self, setup: Setup) -> None:
        if setup.whisper_cpp is None:
            raise ValueError("whisper.cpp needs the path of its whisper-server")
        self.fastest = setup.fastest
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]
        command = [str(setup.whisper_cpp), "--model", setup.converted_model("ggml", "-q8_0.bin")]
        command += ["--host", "127.0.0.1", "--port", str(self.port), "--no-gpu"]
        command += ["--threads", str(setup.threads), "--beam-size", "1", "--best-of", "1"]
        self.server = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while not self._listening():
            if self.server.poll() is not None:
                raise RuntimeError(f"this command ended early: {' '.join(command)}")
            time.sleep(0.1)

    def _listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def transcribe(self, audio: Any, language: str | None, **options: Any) -> Transcript:
        options |= {"language": language, "response_format": "json"}
        if self.fastest:
            options |= {
                "temperature_inc": 0,
                "max_context": 0,
                "no_timestamps": json.dumps(len(audio) <= WINDOW_SAMPLES),
            }
        fields = {name: str(value).encode() for name, value in options.items()}
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", "/inference", *_multipart({"file": wav_bytes(audio), **fields}))
        text = json.load(connection.getresponse())["text"]
        connection.close()
        return Transcript(text.replace("\n", ""), language)

    def peak_megabytes(self) -> float:
        return peak_megabytes(self.server.pid)

    def close(self) -> None:
        self.server.kill()
        self.server.wait()


class OnnxAsr(Engine):
    """Parakeet's int8 export under ONNX Runtime, as onnx-asr and sherpa-onnx run it."""

    def __init__(self, setup: Setup) -> None:
        import onnx_asr
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = setup.threads
        # Otherwise one session's idle threads spin while the next session works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.model = onnx_asr.load_model(
            "nemo-conformer-tdt",
            setup.converted_model("onnx"),
            quantization="int8",
            sess_options=options,
            providers=["CPUExecutionProvider"],
        )

    def transcribe(self, audio: Any, language: str | None, **options: Any) -> Transcript:
        return Transcript(" ".join(map(self.model.recognize, _cut_where_quiet(audio))), language)


class ParakeetCpp(Engine):
    """whisper.cpp's Parakeet, through the library beside whisper-server, since it has no server."""

    class Search(ctypes.Structure):
        _fields_ = (
            ("strategy", ctypes.c_int),
            ("threads", ctypes.c_int),
            ("numbers", ctypes.c_int * 4),
            ("callbacks", ctypes.c_void_p * 10),
        )

    def __init__(self, setup: Setup) -> None:
        if setup.whisper_cpp is None:
            raise ValueError("whisper.cpp needs the path of its whisper-server")
        self.library = library = ctypes.CDLL(str(setup.whisper_cpp.with_name("libparakeet.so")))
        library.parakeet_init_from_file_with_params.restype = ctypes.c_void_p
        library.parakeet_full_default_params.restype = self.Search
        library.parakeet_full_get_segment_text.restype = ctypes.c_char_p
        model, no_gpu = setup.converted_model("ggml", "-q8_0.bin").encode(), ctypes.c_int64(0)
        self.context = ctypes.c_void_p(library.parakeet_init_from_file_with_params(model, no_gpu))
        self.search = library.parakeet_full_default_params(0)
        self.search.threads = setup.threads

    def transcribe(self, audio: Any, language: str | None, **options: Any) -> Transcript:
        library, texts = self.library, []
        for window in _cut_where_quiet(audio):
            samples = window.ctypes.data_as(ctypes.c_void_p)
            if library.parakeet_full(self.context, self.search, samples, len(window)):
                raise RuntimeError("whisper.cpp failed")
            count = library.parakeet_full_n_segments(self.context)
            texts += [library.parakeet_full_get_segment_text(self.context, i) for i in range(count)]
        return Transcript(b" ".join(texts).decode(), language)


def _cut_where_quiet(audio: Any) -> Iterator[Any]:
    """Windows of 15 to 30 s. This costs less than the voice-activity detector that users run."""
    step = SAMPLE_RATE // 5
    while len(audio) > WINDOW_SAMPLES:
        first = WINDOW_SAMPLES // 2
        energies = np.square(audio[first:WINDOW_SAMPLES]).reshape(-1, step).sum(axis=1)
        end = first + int(energies.argmin()) * step + step // 2
        yield audio[:end]
        audio = audio[end:]
    yield audio


def peers_of(model: str) -> list[str]:
    return [ONNX_ASR, WHISPER_CPP] if model == PARAKEET else PEERS


def load_engine(setup: Setup) -> Engine:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # faster-whisper's voice activity runs on it too
    if setup.engine in (HARKEN, HARKEN_BASELINE):
        if setup.engine == HARKEN_BASELINE:  # it may not read the same bundles
            os.environ["HARKEN_CACHE"] = setup.converted_folder(HARKEN_BASELINE)
        return Harken(setup)
    if setup.engine == OPENVINO:
        return OpenVino(setup)
    if setup.engine == WHISPER_CPP:
        return (ParakeetCpp if setup.model == PARAKEET else WhisperCpp)(setup)
    if setup.engine == ONNX_ASR:
        return OnnxAsr(setup)
    return FasterWhisper(setup)


def disable_telemetry() -> None:
    """OpenVINO and NNCF use a silent stub when their telemetry package cannot be imported."""
    _hide_modules("openvino_telemetry")


def _hide_modules(*names: str) -> None:
    sys.modules.update(dict.fromkeys(names))


def _transcript(text: str, language: str | None, segments: Any) -> Transcript:
    return Transcript(
        text,
        language,
        [
            Segment(float(s.start), float(s.end), list(s.tokens), getattr(s, "language", language))
            for s in segments
        ],
        [(w.word, float(w.start), float(w.end)) for s in segments for w in s.words or ()],
    )


def peak_megabytes(pid: int) -> float:
    # Not getrusage, whose peak starts from the size of the parent process.
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def wav_bytes(samples: Any) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(np.clip(samples * 32768, -32768, 32767).astype("<i2").tobytes())
    return buffer.getvalue()


def _multipart(fields: dict[str, bytes]) -> tuple[bytes, dict[str, str]]:
    boundary = os.urandom(16).hex()
    body = b"".join(
        f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'.encode()
        + value
        + b"\r\n"
        for name, value in fields.items()
    )
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    return body + f"--{boundary}--\r\n".encode(), headers
