"""`harken serve`."""

import argparse

from harken.cli.common import flags
from harken.cli.common.console import report
from harken.cli.common.server_flags import DEFAULT_PORT, add_key, add_node, open_node, require_extra
from harken.errors import OptionError

SUMMARY = "serve an OpenAI-compatible API, a queue and a library page"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="default: 127.0.0.1; others need an API key")
    add("--port", type=int, default=DEFAULT_PORT, help="0 takes a free one; default: %(default)s")
    add_key(parser)
    add("--no-worker", dest="works", action="store_false", help="leave the queue to harken worker")
    add("--hypothesis-model", metavar="MODEL", help="a faster model for live sessions' hypotheses")
    add_node(parser)

    add = parser.add_argument_group("limits").add_argument
    for flag, metavar, default, meaning in (
        ("--max-upload", "MB", 4000, "size of a file"),
        ("--max-duration", "SECONDS", 86400, "audio in a file or a live session"),
        ("--max-queue", "N", 10000, "jobs queued or running"),
        ("--max-requests", "N", 16, "short requests at once, and as many long ones"),
        ("--max-streams", "N", 4, "live sessions at once"),
        ("--idle-timeout", "SECONDS", 60, "silence from an upload or a live session's client"),
    ):
        text = f"{meaning}; default: {default}"
        add(flag, type=flags.COUNT, default=default, metavar=metavar, help=text)


def run(arguments: argparse.Namespace) -> bool:
    require_extra()
    from harken.server.app import bind, serve
    from harken.server.limits import Limits

    limits = Limits(
        upload_bytes=arguments.max_upload * 10**6,
        duration=arguments.max_duration,
        queue=arguments.max_queue,
        requests=arguments.max_requests,
        streams=arguments.max_streams,
        idle=arguments.idle_timeout,
    )
    if not arguments.works and not arguments.database:
        raise OptionError("--no-worker needs --database, through which workers find the jobs")
    listener = bind(arguments.host, arguments.port, arguments.api_key)
    node, models = open_node(arguments)
    if arguments.hypothesis_model:
        models.use_for_hypotheses(arguments.hypothesis_model)

    def main() -> None:
        host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
        report(f"serving {', '.join(models.loaded)} at http://{host}:{listener.getsockname()[1]}")
        serve(listener, node.jobs, models, limits, arguments.api_key)

    node.run(models, main, works=arguments.works)
