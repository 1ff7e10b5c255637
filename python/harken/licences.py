"""The licence texts of models whose downloads come without one."""

from harken.native.runtime import SMALL_MODELS

WHISPER, SEGMENTATION = "2022 OpenAI", "2023 CNRS"


def mit_text(holder: str) -> str:
    """The standard terms, which the voice activity detector's licence has too."""
    text = (SMALL_MODELS / "vad.LICENSE").read_text(encoding="utf-8")
    return f"MIT License\n\nCopyright (c) {holder}\n\n{text[text.index('Permission is') :]}"


def apache_text() -> str:
    """The standard terms, with which the bundled speaker model's licence begins."""
    text = (SMALL_MODELS / "speaker.LICENSE").read_text(encoding="utf-8")
    return "".join(text.partition("END OF TERMS AND CONDITIONS\n")[:2])
