"""Synthesise the commands in texts.json with Piper's public-domain voices.

pip install piper-tts av huggingface_hub
python -m benchmarks.live.commands.synthesise
"""

import itertools
import json
from pathlib import Path

from tests.clips.synthesise import CORI, JOHN, LINDA, Clip, save, speak

FOLDER = Path(__file__).parent


def main() -> None:
    texts = json.loads((FOLDER / "texts.json").read_text(encoding="utf-8"))
    for number, (text, voice) in enumerate(zip(texts, itertools.cycle((LINDA, JOHN, CORI)))):
        # With no margin, a clip ends where its speech does.
        clip = Clip(FOLDER / f"{number:02}.opus", voice, text, peak_db=-10, margin=0)
        save(clip.path, speak(clip))


if __name__ == "__main__":
    main()
