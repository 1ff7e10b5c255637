"""`harken doctor`."""

import argparse

from harken.cli.common.console import emit
from harken.cli.common.flags import COUNT, DEVICE_HELP, MODEL_HELP
from harken.errors import OptionError

SUMMARY = "describe this installation, and check a device against the CPU"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("checking a device").add_argument
    add("--device", help=f"the one to check: {DEVICE_HELP}")
    add("-m", "--model", default="tiny", help=f"{MODEL_HELP}; default: tiny")
    add("--audio", metavar="FILE", help="your own recording; default: a few built-in clips")
    add("--threads", type=COUNT, metavar="N", help="CPU threads to use")


def run(arguments: argparse.Namespace) -> bool:
    from harken.doctor import device_check, installation

    if arguments.audio and arguments.device is None:
        raise OptionError("--audio is for checking a device; name one with --device")
    healthy = True

    def show(label: str, text: str, passed: bool = True) -> None:
        nonlocal healthy
        healthy &= passed
        emit(f"{label:<14}{'' if passed else 'FAILED: '}{text}\n")

    for finding in installation.describe():
        show(*finding)
    if arguments.device is not None:
        emit("\n")
        for finding in device_check.compare_with_cpu(
            arguments.device, arguments.model, arguments.audio, arguments.threads
        ):
            show(*finding)
    return healthy
