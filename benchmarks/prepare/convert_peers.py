"""Convert checkpoints to int8 for faster-whisper and OpenVINO GenAI, or Parakeet for onnx-asr.

A model that is already converted is skipped.
"""

import argparse
import subprocess
from pathlib import Path

from benchmarks.common.arguments import add_models, add_peers
from benchmarks.engines.adapters import PARAKEET
from benchmarks.prepare.peer_converters import CONVERTERS
from harken.checkpoints import hub


def _export_parakeet(output: Path) -> None:
    """This runs here, since the peers' converters hold transformers back to an older version."""
    from benchmarks.prepare.parakeet_onnx import export

    if not output.exists():
        unfinished = output.with_name(f"{output.name}.partial")
        export(hub.NAMES[PARAKEET], unfinished)
        unfinished.rename(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models(parser, named_only=True)
    parser.add_argument("--formats", nargs="+", choices=list(CONVERTERS), default=list(CONVERTERS))
    add_peers(parser)
    args = parser.parse_args()

    script = ["-m", "benchmarks.prepare.peer_converters"]
    for model in args.models:
        if model == PARAKEET:
            _export_parakeet(args.peer_models / "onnx" / model)
            continue
        for format_name in args.formats:
            output = args.peer_models / format_name / model
            if not output.exists():
                unfinished = output.with_name(f"{model}.partial")
                command = [args.peer_python, *script, format_name, hub.NAMES[model], unfinished]
                subprocess.run(command, check=True)
                unfinished.rename(output)


if __name__ == "__main__":
    main()
