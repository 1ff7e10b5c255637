"""`harken worker`."""

import argparse
import time

from harken.cli.common.console import report
from harken.cli.common.server_flags import add_node, open_node, require_extra
from harken.errors import OptionError

SUMMARY = "work on a server's queue, from any machine"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_node(parser)


def run(arguments: argparse.Namespace) -> bool:
    require_extra()
    if not (arguments.database and arguments.storage):
        raise OptionError("a worker needs the server's --database, on PostgreSQL, and --storage")
    node, models = open_node(arguments)

    def main() -> None:
        report(f"working on jobs for {', '.join(models.loaded)}")
        while True:
            time.sleep(3600)

    node.run(models, main, works=True)
