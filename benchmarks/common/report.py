"""Markdown tables, and the limits that decide a benchmark's exit status."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from harken.evaluate.scoring import Errors


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell).strip().replace("|", "\\|") for cell in row) + " |")
    print(flush=True)


def percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def error_cell(errors: Errors) -> str:
    edits = f"{errors.substitutions} sub, {errors.insertions} ins, {errors.deletions} del"
    return f"{percent(errors.rate)} ({edits})"


class Limits:
    def __init__(self) -> None:
        self.missed = 0

    def check(self, met: bool, limit: str) -> None:
        print(f"- {'met' if met else '**MISSED**'}: {limit}", flush=True)
        self.missed += not met

    def exit(self) -> NoReturn:
        raise SystemExit(f"limits missed: {self.missed}" if self.missed else 0)


def check_each_model(
    args: argparse.Namespace, check: Callable[[argparse.Namespace, str, Limits], None]
) -> NoReturn:
    """Run a benchmark for every model, and exit non-zero if any limit was missed."""
    limits = Limits()
    for model in args.models:
        check(args, model, limits)
    limits.exit()
