"""`harken evaluate`."""

import argparse
import json
import os
from importlib.util import find_spec
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

from harken._core import Use
from harken.cli.common import flags
from harken.cli.common.console import emit, progress_bar, report
from harken.cli.common.option_flags import add_options, given_options, option_files
from harken.cli.common.output_files import OutputFiles, add_overwrite, write_report
from harken.cli.common.versus import overridden
from harken.errors import AudioError, HarkenError, OptionError
from harken.options.table import check_options

if TYPE_CHECKING:
    from harken.datasets import Entry
    from harken.evaluate.clips import Clip
    from harken.evaluate.noise import Condition
    from harken.evaluate.passes import Configuration

SUMMARY = "score a model against reference transcripts, or compare configurations"

_EXTRA = "jiwer", "whisper_normalizer", "fugashi", "unidic_lite"
_NOISES = "white", "babble"
_SNRS = 20.0, 10.0, 5.0, 0.0
_MAX_SNR = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MANIFEST [options]"
    parser.add_argument(
        "manifest",
        type=Path,
        metavar="MANIFEST",
        help="TSV, CSV or JSON Lines with a path and a text for each clip, "
        "or a LibriSpeech or Common Voice folder",
    )
    add = parser.add_argument_group("evaluation").add_argument
    add(
        "--versus",
        action="append",
        default=[],
        metavar="FLAGS",
        help='compare with flags that override these: --versus="--model tiny"; may be repeated',
    )
    add(
        "--noise",
        action="extend",
        type=lambda text: [text] if os.path.exists(text) else [x.strip() for x in text.split(",")],
        metavar="A,B",
        help="also score in noise: white, babble, or a recording or folder of your own",
    )
    add(
        "--snr",
        type=flags.value(_parse_snrs, f"decibels within {_MAX_SNR} of 0, separated by commas"),
        metavar="DB,DB",
        help="signal-to-noise ratios; default: 20,10,5,0",
    )
    add("--limit", type=flags.COUNT, metavar="N", help="score a fixed random sample of the clips")
    add(
        "--resample",
        choices=("clips", "speakers"),
        default="clips",
        help="what the bootstrap draws; default: clips",
    )
    add(
        "--skip-unreadable",
        action="store_true",
        help="leave such clips out, instead of counting their words as deleted",
    )
    add = parser.add_argument_group("output").add_argument
    add("-f", "--format", choices=("text", "json"), default="text", help="default: text")
    add("--json", type=Path, metavar="FILE", help="write every score and transcript")
    add("--html", type=Path, metavar="FILE", help="write a report with plots and the worst clips")
    add_overwrite(add)
    _add_configuration(parser)


def run(arguments: argparse.Namespace) -> bool:
    """Score every clip that can be scored, and return whether none failed."""
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise HarkenError(f"evaluating needs {missing[0]}; run `pip install 'harken[evaluate]'`")
    from harken._core import language_code
    from harken.evaluate import figures
    from harken.evaluate.clips import choose_entries
    from harken.evaluate.passes import check_configuration, run_passes
    from harken.evaluate.summary import summarise

    configurations = _configurations(arguments)
    language = language_code(arguments.language) if "language" in arguments else None
    entries, notes = choose_entries(
        arguments.manifest, language, arguments.limit, arguments.encoding
    )
    inputs = [
        arguments.manifest,
        *map(Path, arguments.noise or ()),
        *(entry.path for entry in entries),
        *option_files(arguments),
    ]
    files = OutputFiles(inputs, arguments.overwrite, "report")
    files.check([arguments.json, arguments.html])
    if arguments.resample == "speakers" and not all(entry.speaker for entry in entries):
        raise OptionError("--resample speakers needs a speaker for every clip in the manifest")
    clips = _open_clips(entries, language)
    conditions = _conditions(arguments, clips)
    for configuration in configurations:
        check_configuration(configuration, {clip.language for clip in clips if not clip.error})

    seconds = sum(clip.seconds for clip in clips) * len(configurations) * len(conditions)
    with progress_bar(lambda: seconds) as progress:
        passes = run_passes(configurations, conditions, clips, progress)
    document = summarise(
        str(arguments.manifest),
        clips,
        passes,
        notes,
        resample=arguments.resample,
        skip_unreadable=arguments.skip_unreadable,
    )
    reported = {clip.name for clip in clips if clip.error}
    for failure in document["unreadable"]:
        if failure["name"] not in reported:
            report(f"warning: {figures.failure(failure)}")
    for note in document["notes"]:
        report(f"note: {note}")
    _deliver(arguments, document, files)
    return bool(document["clips"]) and (arguments.skip_unreadable or not document["unreadable"])


def _parse_snrs(text: str) -> list[float]:
    snrs = {float(item) for item in text.split(",")}
    if not all(abs(snr) <= _MAX_SNR for snr in snrs):
        raise ValueError(text)
    return sorted(snrs, reverse=True)


def _add_configuration(parser: argparse.ArgumentParser) -> None:
    """The flags that `--versus` takes too."""
    flags.add_model(parser)
    add_options(parser, Use.FILES)
    parser.add_argument(
        "--detect-language", action="store_true", help="do not tell the model each clip's language"
    )


def _configurations(arguments: argparse.Namespace) -> list["Configuration"]:
    sides = [arguments, *(overridden(arguments, v, _add_configuration) for v in arguments.versus)]
    if len(sides) > len(ascii_uppercase):
        raise OptionError(f"at most {len(ascii_uppercase)} configurations can be compared")
    if len({getattr(side, "task", "transcribe") for side in sides}) > 1:
        raise OptionError("--versus cannot change --task: all sides share the references")
    return [_configuration(name, side) for name, side in zip(ascii_uppercase, sides, strict=False)]


def _configuration(name: str, arguments: argparse.Namespace) -> "Configuration":
    from harken.evaluate.passes import Configuration
    from harken.native.runtime import thread_count

    options = given_options(arguments)
    check_options(options)  # a bad value should show before a model is downloaded
    if options.keys() & {"start", "end"}:
        raise OptionError("--start and --end do not apply: a reference is that of a whole clip")
    model = flags.given_model(arguments)
    shown = {key: getattr(arguments, key) for key in ("precision", "threads", "detect_language")}
    settings = {key: value for key, value in shown.items() if value} | options
    label = ", ".join([model["model"], *(_setting(*item) for item in settings.items())])
    model["threads"] = thread_count(arguments.threads)
    detects = arguments.detect_language or bool(options.keys() & {"languages", "multilingual"})
    return Configuration(name, label, model, options, detects)


def _setting(key: str, value: object) -> str:
    if isinstance(value, bool):
        return ("" if value else "no ") + key.replace("_", " ")
    shown = ",".join(map(str, value)) if isinstance(value, tuple) else value
    return f"{key.replace('_', ' ')} {shown}"


def _open_clips(entries: list["Entry"], language: str | None) -> list["Clip"]:
    """Report unreadable clips at once, so that the user can stop and fix them before the run."""
    from harken.evaluate.clips import open_clip

    clips = []
    with progress_bar(lambda: None) as progress:
        seconds = 0.0
        for entry in entries:
            clips.append(open_clip(entry, language))
            seconds += clips[-1].seconds
            if progress:
                progress(seconds)
    if all(clip.error for clip in clips):
        raise AudioError(f"no clip can be read; the first is {clips[0].error}")
    for clip in clips:
        if clip.error:
            report(f"warning: {clip.error}")
    return clips


def _conditions(arguments: argparse.Namespace, clips: list["Clip"]) -> list["Condition"]:
    from harken.evaluate.noise import Condition, find_noise

    conditions = [Condition()]
    for name in dict.fromkeys(arguments.noise or (_NOISES if arguments.snr else ())):
        noise = find_noise(name, clips)
        conditions += [Condition(name, snr, noise) for snr in arguments.snr or _SNRS]
    return conditions


def _deliver(arguments: argparse.Namespace, document: dict[str, Any], files: OutputFiles) -> None:
    from harken.evaluate.html_report import as_html
    from harken.evaluate.text_report import as_text

    as_json = json.dumps(document, ensure_ascii=False) + "\n"
    # Write the files first, so that a closed pipe loses nothing, and print even if the disk is
    # full.
    try:
        if arguments.json:
            write_report(files.place_for(arguments.json), [as_json])
        if arguments.html:
            write_report(files.place_for(arguments.html), as_html(document))
    finally:
        emit(as_json if arguments.format == "json" else as_text(document))
