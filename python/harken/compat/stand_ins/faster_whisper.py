"""Answers `import faster_whisper`. Only `python -m harken.compat` puts this folder on the path."""

import sys

from harken.compat import faster_whisper

# The same objects under both names, so that a class is not defined twice.
for _name in ("audio", "tokenizer", "transcribe", "utils", "vad", "version"):
    sys.modules[f"{__name__}.{_name}"] = getattr(faster_whisper, _name)
sys.modules[__name__] = faster_whisper
