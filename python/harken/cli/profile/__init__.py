"""`harken profile`."""

import argparse
import copy
import json
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import harken
from harken._core import Use
from harken.cli.common import flags
from harken.cli.common.console import emit, report
from harken.cli.common.option_flags import add_options, given_options, option_files
from harken.cli.common.output_files import OutputFiles, add_overwrite, note_as_written, write_report
from harken.cli.common.versus import overridden
from harken.errors import AudioError, OptionError
from harken.options.table import check_options, options_for

if TYPE_CHECKING:
    from harken.cli.profile.measurement import Configuration, Run

SUMMARY = "show where the time goes, for a file or a replayed stream"

_REPEATS = 5
_STREAMS_ONLY = [name for name in options_for(Use.STREAMS) if name not in options_for(Use.FILES)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", type=Path, metavar="FILE", help="an audio or video file")
    add = parser.add_argument_group("report").add_argument
    add("-f", "--format", choices=("text", "json"), default="text", help="default: text")
    add("--timeline", type=Path, metavar="FILE", help="write a stream's word latency as HTML")
    add("--repeats", type=flags.COUNT, metavar="N", help=f"default: {_REPEATS} to compare, else 1")
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--versus",
        metavar="FLAGS",
        help='take turns with a second run, whose flags override these: --versus="--model tiny"',
    )
    add("--baseline", type=Path, metavar="FILE", help="compare with a report saved as JSON")
    add_overwrite(parser.add_argument)
    _add_configuration(parser)


def run(arguments: argparse.Namespace) -> bool:
    from harken.cli.profile.comparison import compare, median_run, read_baseline, typical
    from harken.cli.profile.tables import as_text

    configurations = _configurations(arguments)
    saved = [read_baseline(arguments.baseline)] if arguments.baseline else []
    inputs = [arguments.file, arguments.baseline, *(c.beside for c in configurations)]
    files = OutputFiles([*inputs, *option_files(arguments)], arguments.overwrite, "report")
    files.check([arguments.timeline, *(c.trace for c in configurations)])
    configurations = [
        replace(c, trace=c.trace and files.place_for(c.trace)) for c in configurations
    ]
    for configuration in configurations:
        _check_input(configuration)
    for configuration in configurations:
        _prepare_models(configuration)

    is_compared = len(saved) + len(configurations) > 1
    repeats = _take_turns(configurations, arguments.repeats or (_REPEATS if is_compared else 1))
    runs = [median_run(own) for own in repeats]
    for trace in filter(None, (c.trace for c in configurations)):
        note_as_written(trace, "report")
    for warning in dict.fromkeys(
        warning for own in repeats for run in own for warning in run.warnings
    ):
        report(f"warning: {arguments.file}: {warning}")
    figures = saved + [typical(own) for own in repeats]
    document = {"file": str(arguments.file), "runs": figures}
    if is_compared:
        document |= compare(*figures, took_turns=not saved)
    if saved and abs(saved[0]["audio_seconds"] - figures[1]["audio_seconds"]) > 0.1:
        report(f"warning: {arguments.baseline} is about audio of another length")
    if arguments.format == "json":
        emit(json.dumps(document, ensure_ascii=False) + "\n")
    else:
        emit(as_text(document))
    if arguments.timeline:
        _write_timeline(files.place_for(arguments.timeline), arguments.file, runs)
    return True


def _take_turns(configurations: list["Configuration"], count: int) -> list[list["Run"]]:
    """Each one's runs. The order alternates, so that a drifting machine favours neither."""
    from harken.cli.profile.measurement import measure
    from harken.cli.profile.process import in_own_process

    repeats: list[list[Run]] = [[] for _ in configurations]
    for turn in range(count):
        for runs, first in list(zip(repeats, configurations, strict=True))[
            :: -1 if turn % 2 else 1
        ]:
            configuration = replace(first, trace=None, operators=False) if turn else first
            runs.append(in_own_process(partial(measure, configuration)))
    return repeats


def _add_configuration(parser: argparse.ArgumentParser) -> None:
    """The flags that `--versus` takes too."""
    add = parser.add_argument_group("run").add_argument
    add("--stream", action="store_true", help="replay the file as a live stream")
    flags.add_track(add)
    add("--trace", type=Path, metavar="FILE", help="write a Chrome trace, which Perfetto opens")
    add(
        "--operators",
        action=argparse.BooleanOptionalAction,
        help="show each kind of operator and each layer against this machine's limit; "
        "--no-operators leaves them out of a trace, which then needs no second run",
    )
    add("--beside", type=Path, metavar="FILE", help="transcribe this on the same model meanwhile")
    flags.add_model(parser)
    add_options(parser, Use.FILES, Use.STREAMS)


def _configurations(arguments: argparse.Namespace) -> list["Configuration"]:
    if arguments.versus is None:
        sides = {"B: " if arguments.baseline else "": arguments}
    else:
        second = copy.copy(arguments)
        second.trace = None  # that file is the first run's
        sides = {"A: ": arguments, "B: ": overridden(second, arguments.versus, _add_configuration)}
    if not any(side.stream for side in sides.values()):
        if arguments.timeline:
            raise OptionError("--timeline needs --stream")
        for name in _STREAMS_ONLY:
            if any(name in side for side in sides.values()):
                raise OptionError(f"--{name.replace('_', '-')} needs --stream")
    if any(side.beside and not side.stream for side in sides.values()):
        raise OptionError("--beside needs --stream")
    if not any(side.trace or side.operators is not False for side in sides.values()):
        raise OptionError("--no-operators needs --trace")
    return [_configuration(name, side) for name, side in sides.items()]


def _configuration(name: str, arguments: argparse.Namespace) -> "Configuration":
    from harken.cli.profile.measurement import Configuration
    from harken.native.runtime import thread_count

    options = given_options(arguments)
    live = {name: options.pop(name) for name in _STREAMS_ONLY if name in options}
    check_options(options)  # a bad value should show before a model is downloaded
    if arguments.stream:  # the replay applies start and end itself
        whole = {name: value for name, value in options.items() if name not in ("start", "end")}
        check_options(whole | live, Use.STREAMS)
    model = flags.given_model(arguments)
    model["threads"] = thread_count(arguments.threads)
    live = live if arguments.stream else {}
    settings = {key: model[key] for key in ("precision", "threads") if model[key]} | live | options
    if arguments.track is not None:
        settings["track"] = arguments.track
    if arguments.beside:
        settings["beside"] = arguments.beside
    label = [model["model"], "stream" if arguments.stream else "file"]
    label += (f"{key}={value}" for key, value in settings.items())
    return Configuration(
        label=name + ", ".join(label),
        file=arguments.file,
        track=arguments.track,
        model=model,
        options=options,
        stream=arguments.stream,
        stream_options=live,
        trace=arguments.trace,
        operators=arguments.operators,
        beside=arguments.beside,
    )


def _check_input(configuration: "Configuration") -> None:
    file = configuration.file
    if configuration.beside:
        _check_input(replace(configuration, file=configuration.beside, track=None, beside=None))
    if str(file) == "-" or (file.exists() and not file.is_file()):
        raise AudioError(f"{file}: not a regular file; profiling reads it more than once")
    with closing(configuration.open_audio()) as reader:
        if reader.read() is None:
            raise AudioError(f"{file}: the file holds no audio")


def _prepare_models(configuration: "Configuration") -> None:
    """Compile any models here, or compiling would set the measuring process's peak memory."""
    from harken.loading.auto import SECOND, is_compiled
    from harken.loading.cache import find_bundle, find_drafter, is_auto

    if is_auto(configuration.model["model"]):
        with harken.load(**configuration.model) as model:
            if not is_compiled(SECOND, configuration.model["precision"]):  # it may be needed
                model.transcribe(
                    configuration.file, track=configuration.track, **configuration.options
                )
    else:
        find_bundle(configuration.model["model"], configuration.model["precision"])
    if (drafter := configuration.options.get("drafter")) not in (None, "auto"):
        find_drafter(drafter)
    if hypothesis_model := configuration.stream_options.get("hypothesis_model"):
        find_bundle(hypothesis_model, None)


def _write_timeline(path: Path, recording: Path, runs: list["Run"]) -> None:
    from harken.profiling.timeline import timeline

    streams = {run.configuration.label: run.words for run in runs if run.words is not None}
    start = min(run.configuration.start for run in runs)
    end = max(run.configuration.start + run.audio_seconds for run in runs)
    stages = {r.configuration.label: r.profile.spans for r in runs if r.configuration.real_time}
    write_report(path, timeline(recording.name, start, end, streams, stages))
