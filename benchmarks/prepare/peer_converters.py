"""The peers' own converters. convert_peers.py runs this with their Python, which lacks Harken."""

import sys

from benchmarks.engines.adapters import disable_telemetry


def convert_for_ctranslate2(checkpoint: str, output: str) -> None:
    from ctranslate2.converters import TransformersConverter

    # Without preprocessor_config.json, faster-whisper assumes 80 mel bands, and turbo has 128.
    files = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(checkpoint, copy_files=files)
    converter.convert(output, quantization="int8", force=True)


def convert_for_openvino(checkpoint: str, output: str) -> None:
    from optimum.commands.optimum_cli import main as optimum_cli

    # Run the exporter in this process, where telemetry is off, not as a command.
    sys.argv = ["optimum-cli", "export", "openvino", "--model", checkpoint, output]
    sys.argv += ["--task", "automatic-speech-recognition-with-past", "--weight-format", "int8"]
    optimum_cli()


CONVERTERS = {"ctranslate2": convert_for_ctranslate2, "openvino": convert_for_openvino}

if __name__ == "__main__":
    format_name, checkpoint, output = sys.argv[1:]
    disable_telemetry()
    CONVERTERS[format_name](checkpoint, output)
