"""Runs a program unchanged, with its `import faster_whisper` answered by Harken."""

import os
import runpy
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

_USAGE = """\
usage: python -m harken.compat SCRIPT [ARGUMENT ...]
       python -m harken.compat -m MODULE [ARGUMENT ...]
       python -m harken.compat python {SCRIPT | -m MODULE} [ARGUMENT ...]

Runs a Python program with Harken in place of faster-whisper. SCRIPT is a file, or the name of a
command that is installed in this environment."""


def main(arguments: list[str]) -> None:
    match arguments:
        case ["-h" | "--help", *_]:
            print(_USAGE)
        case ["python" | "python3", *rest]:  # the whole of a command such as `python main.py`
            main(rest)
        case ["-m", module, *rest]:
            _offer_stand_ins()
            _run_module(module, rest)
        case [script, *rest] if not script.startswith("-"):
            _offer_stand_ins()
            _run_script(script, rest)
        case _:
            _fail(_USAGE)


def _offer_stand_ins() -> None:
    """The environment takes them to the program's child processes too."""
    folder = str(Path(__file__).with_name("stand_ins"))
    sys.path.insert(0 if sys.flags.safe_path else 1, folder)  # where PYTHONPATH would put it
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))


def _run_module(module: str, arguments: list[str]) -> None:
    package = module.partition(".")[0]
    if not package or find_spec(package) is None:
        _fail(f"harken.compat: there is no module called {module} for {sys.executable}")
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _run_script(name: str, arguments: list[str]) -> None:
    script = (
        name if os.path.isfile(name) else shutil.which(name, path=sysconfig.get_path("scripts"))
    )
    if script is None:
        _fail(f"harken.compat: {name} is neither a file nor a command installed in {sys.prefix}")
    if not sys.flags.safe_path:  # a script imports from its own folder, not from the current one
        sys.path[0] = str(Path(script).resolve().parent)
    sys.argv = [script, *arguments]
    runpy.run_path(os.path.abspath(script), run_name="__main__")


def _fail(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])
