"""`harken serve`."""

import argparse
from functools import partial
from importlib.util import find_spec

from harken.cli.common import flags
from harken.cli.common.console import report
from harken.cli.common.option_flags import read_terms
from harken.cli.common.server_flags import DEFAULT_PORT, add_key, add_node, open_node, require_extra
from harken.errors import HarkenError, OptionError

SUMMARY = "serve an OpenAI-compatible API, a queue and a library page"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="default: 127.0.0.1; others need an API key")
    add("--port", type=int, default=DEFAULT_PORT, help="0 takes a free one; default: %(default)s")
    add_key(parser)
    add("--no-worker", dest="works", action="store_false", help="leave the queue to harken worker")
    add("--hypothesis-model", metavar="MODEL", help="a faster model for live sessions' hypotheses")
    add_node(parser)

    add = parser.add_argument_group("Home Assistant").add_argument
    add(
        "--wyoming", type=int, metavar="PORT", help="also speak Wyoming on this port, such as 10300"
    )
    add(
        "--wyoming-host",
        metavar="HOST",
        help="the protocol has no key, so anyone who can reach this address can use the models; "
        "default: 127.0.0.1, whatever --host says",
    )
    add("--wyoming-hotwords", action="append", metavar="NAME,...", help="device names to expect")
    add("--wyoming-hotwords-file", type=read_terms, metavar="FILE", help="more, one on each line")
    flags.add_encoding(add)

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
    _check_wyoming(arguments)
    require_extra()
    from harken.server.app import bind, listen, serve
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
    wyoming_host = arguments.wyoming_host or "127.0.0.1"
    wyoming = None if arguments.wyoming is None else listen(wyoming_host, arguments.wyoming)
    node, models = open_node(arguments)
    if arguments.hypothesis_model:
        models.use_for_hypotheses(arguments.hypothesis_model)
    start_wyoming = None
    if wyoming:
        from harken.server.wyoming.connection import accept_clients
        from harken.server.wyoming.service import Service

        file = arguments.wyoming_hotwords_file
        listed = file.terms(arguments.encoding) if file else ()
        hotwords = (*(arguments.wyoming_hotwords or ()), *listed)
        start_wyoming = partial(accept_clients, wyoming, Service(models, hotwords), limits)

    def main() -> None:
        if wyoming:
            address = _address(wyoming_host, wyoming.getsockname()[1])
            report(f"speaking Wyoming, which has no key, at tcp://{address}")
        address = _address(arguments.host, listener.getsockname()[1])
        report(f"serving {', '.join(models.loaded)} at http://{address}")
        serve(listener, node.jobs, models, limits, arguments.api_key, start_wyoming)

    node.run(models, main, works=arguments.works)


def _check_wyoming(arguments: argparse.Namespace) -> None:
    if arguments.wyoming is None:
        for name in ("host", "hotwords", "hotwords_file"):
            if getattr(arguments, f"wyoming_{name}") is not None:
                raise OptionError(f"--wyoming-{name.replace('_', '-')} needs --wyoming PORT")
    elif not find_spec("wyoming"):
        raise HarkenError("--wyoming needs the wyoming extra; run `pip install 'harken[wyoming]'`")


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
