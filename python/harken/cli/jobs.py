"""`harken jobs`."""

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harken._core import Use
from harken.cli.common import flags
from harken.cli.common.console import emit, report
from harken.cli.common.inputs import find_recordings
from harken.cli.common.option_flags import add_options, given_options
from harken.cli.common.server_flags import DEFAULT_PORT, add_key, require_extra
from harken.options import text
from harken.options.table import options_for

if TYPE_CHECKING:
    from harken.server.client import Client

SUMMARY = "submit, list, cancel and retry a server's jobs"

_FIELD_NAMES = {"initial_prompt": "prompt"}  # as in OpenAI's form


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)

    def action(name: str, summary: str) -> Callable[..., argparse.Action]:
        command = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument(
            "--server",
            default=os.environ.get("HARKEN_SERVER") or f"http://127.0.0.1:{DEFAULT_PORT}",
            metavar="URL",
            help=f"default: $HARKEN_SERVER, or port {DEFAULT_PORT} of this machine",
        )
        add_key(command)
        command.add_argument("--json", action="store_true", help="print an object for each job")
        return command.add_argument

    add = action("submit", "queue recordings; one that was sent before keeps its job")
    add("inputs", nargs="+", metavar="INPUT", help="a file or a folder")
    add("-m", "--model", help="one of the server's; default: its first")
    flags.add_track(add)
    add_options(actions.choices["submit"], Use.JOBS)
    action("list", "show every job, newest first")
    action("cancel", "stop queued or running jobs")("ids", nargs="+", metavar="ID")
    action("retry", "queue failed or cancelled jobs again")("ids", nargs="+", metavar="ID")


def run(arguments: argparse.Namespace) -> bool:
    """Act on every input or job, and return whether none failed."""
    require_extra()
    from harken.server.client import Client, Rejected

    client = Client(arguments.server, arguments.api_key)
    failures: list[str] = []

    def fail(message: str) -> None:
        failures.append(message)
        report(f"error: {message}")

    def show(job: dict[str, Any]) -> None:
        emit((json.dumps(job, ensure_ascii=False) if arguments.json else _line(job)) + "\n")

    if arguments.action == "list":
        for job in client.jobs():
            show(job)
        return True
    is_submit = arguments.action == "submit"
    for subject in _files(arguments.inputs, fail) if is_submit else arguments.ids:
        try:
            show(_act(client, arguments, subject))
        except (Rejected, OSError) as error:
            fail(f"{subject}: {error}")
    return not failures


def _files(names: list[str], fail: Callable[[str], None]) -> list[str]:
    recordings = find_recordings(names, fail)
    for pipe in (recording for recording in recordings if not recording.file):
        fail(f"{pipe}: only files can be submitted")
    return [str(recording) for recording in recordings if recording.file]


def _act(client: "Client", arguments: argparse.Namespace, subject: str) -> dict[str, Any]:
    if arguments.action != "submit":
        return client.change(subject, arguments.action)
    fields = {"model": arguments.model} if arguments.model else {}
    for name, value in given_options(arguments).items():
        if value == "" or (name == "language" and value is None):  # the same as not given
            continue
        fields[_FIELD_NAMES.get(name, name)] = text.as_field(options_for(Use.JOBS)[name], value)
    if arguments.track is not None:
        fields["track"] = arguments.track
    return client.submit(Path(subject), fields)


def _line(job: dict[str, Any]) -> str:
    reason = f"  ({job['error']})" if job["error"] else ""
    return f"{job['id']}  {job['status']:<9}  {job['progress']:>4.0%}  {job['name']}{reason}"
