"""One job through Python, the command, C and the server. Each yields a function that does it."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import harken
from benchmarks.server.load import HARKEN, serving
from harken.native import runtime

ROOT = Path(__file__).parents[2]
CALLERS = 8  # C and the server take many files as calls from this many threads
# The server's OpenAI route has these options, under other names.
FORM_FIELDS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "language": lambda code: {"language": code},
    "hotwords": lambda terms: {"keywords[]": terms},
    "speakers": lambda _: {"response_format": "diarized_json"},
    "word_timestamps": lambda _: {
        "response_format": "verbose_json",
        "timestamp_granularities[]": "word",
    },
}


@dataclass(frozen=True)
class Job:
    paths: Sequence[Path]  # 16-bit WAV files. If there are several, they are a whole folder
    options: dict[str, Any] = field(default_factory=dict)
    text: str | None = None  # to align


Run = Callable[[Job], object]


@contextmanager
def python(args: argparse.Namespace, name: str) -> Iterator[Run]:
    with harken.load(name, threads=args.threads) as model:
        yield (
            lambda job: (
                model.align(job.paths[0], job.text, **job.options)
                if job.text
                else list(model.transcribe_many(job.paths, **job.options))
            )
        )


@contextmanager
def command(args: argparse.Namespace, name: str) -> Iterator[Run]:
    def flag(option: str, value: object) -> str:
        text = ",".join(value) if isinstance(value, list) else value
        return f"--{option.replace('_', '-')}" + ("" if value is True else f"={text}")

    def run(job: Job) -> None:
        with tempfile.TemporaryDirectory() as folder:
            start = ["transcribe", job.paths[0].parent if job.paths[1:] else job.paths[0]]
            if job.text:
                start = ["align", job.paths[0], script := Path(folder, "script.txt")]
                script.write_text(job.text, encoding="utf-8")
            flags = {"model": name, "threads": args.threads, "output_dir": folder} | job.options
            arguments = [*HARKEN, *start, *(flag(*pair) for pair in flags.items())]
            subprocess.run(arguments, capture_output=True, check=True)

    yield run


@contextmanager
def c(args: argparse.Namespace, name: str) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as folder:
        program, library = Path(folder, "through_c"), args.library.resolve(strict=True)
        source = Path(__file__).with_name("through_c.cpp")
        flags = ["-std=c++20", "-O2", f"-I{ROOT}/cpp/include", f"-I{ROOT}/cpp/examples"]
        flags += [f"-Wl,-rpath,{library.parent}", "-pthread"]
        subprocess.run(["c++", *flags, source, library, "-o", program], check=True)
        drafters = Path(harken.__file__).with_name("drafters")
        start = [program, runtime.library_path(), harken.compile_model(name), str(args.threads)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*start, drafters], text=True, **pipes) as process:

            def run(job: Job) -> None:
                lines = [f"path {path}" for path in job.paths]
                lines += [f"option {n} {json.dumps(value)}" for n, value in job.options.items()]
                lines += [f"text {job.text}"] if job.text else []
                print(*lines, f"run {CALLERS}", sep="\n", file=process.stdin, flush=True)
                assert process.stdout.readline(), "the program has ended"

            yield run


@contextmanager
def server(args: argparse.Namespace, name: str) -> Iterator[Run]:
    with serving(f"--model={name}", f"--threads={args.threads}") as http:

        def post(path: Path, form: dict[str, Any]) -> None:
            files = {"file": (path.name, path.read_bytes())}
            http.post("/v1/audio/transcriptions", data=form, files=files).raise_for_status()

        def run(job: Job) -> None:
            form: dict[str, Any] = {}
            for option, value in job.options.items():
                form |= FORM_FIELDS[option](value)
            with ThreadPoolExecutor(CALLERS) as pool:
                list(pool.map(lambda path: post(path, form), job.paths))

        yield run


INTERFACES = {each.__name__: each for each in (python, command, c, server)}


def offers(interface: str, job: Job) -> bool:
    return interface != "server" or (not job.text and job.options.keys() <= FORM_FIELDS.keys())
