"""Convert OpenAI's checkpoints to int8 for faster-whisper and OpenVINO GenAI.

Run it with the Python of the peers' environment.
"""

import argparse
import sys
from pathlib import Path

from arguments import add_peer_models
from engines import disable_telemetry


def convert_for_ctranslate2(checkpoint: str, output: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    files = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(checkpoint, copy_files=files)
    converter.convert(str(output), quantization="int8", force=True)


def convert_for_openvino(checkpoint: str, output: Path) -> None:
    from optimum.commands.optimum_cli import main as optimum_cli

    # In this process, where the telemetry is off, rather than as a command.
    sys.argv = ["optimum-cli", "export", "openvino", "--model", checkpoint, str(output)]
    sys.argv += ["--task", "automatic-speech-recognition-with-past", "--weight-format", "int8"]
    optimum_cli()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_peer_models(parser)
    parser.add_argument("--models", nargs="+", default=["base", "small"], metavar="SIZE")
    args = parser.parse_args()
    disable_telemetry()

    converters = {"ctranslate2": convert_for_ctranslate2, "openvino": convert_for_openvino}
    for size in args.models:
        for folder, convert in converters.items():
            output = args.peer_models / folder / size
            if not output.exists():
                unfinished = output.with_suffix(".partial")
                convert(f"openai/whisper-{size}", unfinished)
                unfinished.rename(output)


if __name__ == "__main__":
    main()
