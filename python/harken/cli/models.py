"""`harken models`."""

import argparse
import json
from pathlib import Path
from typing import Any

import harken
from harken.cli.common.console import emit, report
from harken.cli.common.flags import MODEL_HELP, PRECISIONS
from harken.errors import ModelError, OptionError

SUMMARY = "list, download and remove the models on this machine"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    add = action("list", "show compiled models and their checkpoints, with sizes").add_argument
    add("--json", action="store_true", help="print an object for each")

    add = action("pull", "download and compile models, which then work offline").add_argument
    add("models", nargs="+", metavar="MODEL", help=MODEL_HELP)
    add("--precision", choices=PRECISIONS, default="int8", help="default: int8")
    add("--speakers", action="store_true", help="also download the models for speakers (34 MB)")
    add("--remove-checkpoint", action="store_true", help="delete the download once it is compiled")

    remove = action("remove", "delete compiled models and their checkpoints")
    add = remove.add_argument
    add("models", nargs="+", metavar="MODEL", help="as for pull, or a name from the list")
    add("--delete-drafter", action="store_true", help="even if a trained drafter goes with it")
    add = remove.add_mutually_exclusive_group().add_argument
    add("--checkpoint-only", action="store_true", help="keep the compiled model, which still works")
    add("--precision", choices=PRECISIONS, help="delete only the bundle of this precision")


def run(arguments: argparse.Namespace) -> bool:
    """Act on every model, and return whether none failed."""
    from harken.loading.cache import is_auto

    if arguments.action == "list":
        _list(arguments.json)
        return True
    act, succeeded = _pull if arguments.action == "pull" else _remove, True
    for model in arguments.models:
        try:
            if is_auto(model) and arguments.action == "pull":
                harken.compile_model(model, precision=arguments.precision)
            for name in _members() if is_auto(model) else [model]:
                act(name, arguments)
        except (ModelError, OptionError, OSError) as error:
            report(f"error: {error}")
            succeeded = False
    return succeeded


def _members() -> list[str]:
    """Those of auto that are in the cache. With none, the first, which is then named as missing."""
    from harken.loading.auto import MEMBERS, is_compiled

    found = [name for name in MEMBERS if any(is_compiled(name, each) for each in PRECISIONS)]
    return found or [MEMBERS[0]]


def _list(as_json: bool) -> None:
    from harken.loading.cached_bundles import cached_bundles
    from harken.loading.downloads import cached_downloads
    from harken.loading.sizes import in_megabytes, size_of
    from harken.trained_drafters import drafter_folder, drafters_in

    rows: list[dict[str, Any]] = []
    counted: list[Path] = []

    def add(model: str, kind: str, paths: list[Path], notes: list[str]) -> None:
        size, path = size_of(paths), str(paths[-1]) if paths else None
        rows.append({"model": model, "kind": kind, "bytes": size, "path": path, "notes": notes})
        counted.extend(paths)

    for bundle in (bundles := cached_bundles()):
        kind = bundle.form if bundle.form in PRECISIONS else "compressed"
        add(bundle.model, kind, bundle.paths(), bundle.notes())
    compiled = [bundle.model for bundle in bundles]
    for download in cached_downloads(compiled):
        name = next((name for name in download.names if name in compiled), download.names[0])
        add(name, "checkpoint", [download.path], [] if download.is_intact else ["incomplete"])
    for drafter in drafters_in(drafter_folder()):
        add(drafter.model, "drafter", [drafter.path], drafter.languages)
    for work in sorted(drafter_folder().glob(".*.training")):
        add(str(work), "drafter", [work], ["unfinished training"])
    rows.sort(key=lambda row: row["model"])

    if as_json:
        emit("".join(json.dumps(row) + "\n" for row in rows))
    elif rows:
        lines = [("MODEL", "KIND", "SIZE", "")]
        lines += [
            (r["model"], r["kind"], in_megabytes(r["bytes"]), ", ".join(r["notes"])) for r in rows
        ]
        lines.append(("total", "", in_megabytes(size_of(counted)), ""))
        width = max(len(line[0]) for line in lines)
        for model, kind, size, notes in lines:
            emit(f"{model:<{width}}  {kind:<10}  {size:>8}  {notes}".rstrip() + "\n")
    else:
        report("there are no models yet; `harken models pull auto` gets the default")


def _pull(model: str, arguments: argparse.Namespace) -> None:
    from harken.loading.cache import find_source
    from harken.loading.removal import listed_name, remove_checkpoint
    from harken.loading.sizes import in_megabytes, size_of
    from harken.loading.speaker_models import fetch_speaker_models

    if arguments.remove_checkpoint:
        _refuse_folder(find_source(model))
    bundle = harken.compile_model(model, precision=arguments.precision)
    if arguments.speakers:
        fetch_speaker_models()
    name = listed_name(model)
    emit(f"{name} is ready in {arguments.precision}, and takes {in_megabytes(size_of([bundle]))}\n")
    if arguments.remove_checkpoint:
        _tell_removed(f"the checkpoint of {name}", remove_checkpoint(name))


def _remove(model: str, arguments: argparse.Namespace) -> None:
    from harken.loading.removal import listed_name, remove_checkpoint, remove_model

    name = listed_name(model)
    if arguments.checkpoint_only:
        _refuse_folder(name if "/" in name else Path(model))
        _tell_removed(f"the checkpoint of {name}", remove_checkpoint(name))
    else:
        freed = remove_model(name, arguments.precision, delete_drafter=arguments.delete_drafter)
        _tell_removed(f"{name} in {arguments.precision}" if arguments.precision else name, freed)


def _refuse_folder(source: Path | str) -> None:
    if isinstance(source, Path):
        raise OptionError(f"{source} is a folder, and Harken deletes only what it has downloaded")


def _tell_removed(what: str, freed: int) -> None:
    from harken.loading.sizes import in_megabytes

    emit(f"removed {what}, which freed {in_megabytes(freed)}\n")
