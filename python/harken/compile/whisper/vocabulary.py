"""A Whisper checkpoint's tokenizer and special tokens, in the form that the core reads."""

import re
import warnings
from typing import Any

from harken import _core
from harken.checkpoints.tokenizer import read_token_ids, tokenizer_file
from harken.compile.whisper.checkpoint import WINDOW_FRAMES, WhisperCheckpoint
from harken.errors import ModelError

_SPECIAL_TOKENS = {
    "end": ["endoftext"],
    "start": ["startoftranscript"],
    "translate": ["translate"],
    "transcribe": ["transcribe"],
    "previous": ["startofprev"],
    "no_speech": ["nospeech", "nocaptions"],
    "no_timestamps": ["notimestamps"],
}
_CONTROL_NAMES = ("bos", "cls", "end", "eos", "eot", "pad", "sep", "sos", "sot", "unk")
_ENGLISH_ONLY_END = 50256  # the multilingual vocabulary has one more text token


class Vocabulary:
    def __init__(self, checkpoint: WhisperCheckpoint) -> None:
        self._checkpoint = checkpoint
        self._ids = read_token_ids(checkpoint)
        self._special = {role: self._find(names) for role, names in _SPECIAL_TOKENS.items()}
        self._first_timestamp = self._special["no_timestamps"] + 1
        self._languages = self._read_languages()
        self._added_text = self._read_added_text()

    def describe(self) -> dict[str, Any]:
        """The "tokens" entry of the bundle's manifest."""
        checkpoint = self._checkpoint
        size = checkpoint.shape.vocabulary_size
        at_start = checkpoint.setting("begin_suppress_tokens") or []
        return {
            **self._special,
            "first_timestamp": self._first_timestamp,
            "languages": self._languages,
            "suppressed": [t for t in checkpoint.setting("suppress_tokens") or [] if 0 <= t < size],
            "suppressed_at_start": [t for t in at_start if 0 <= t < size],
            "added_text": sorted(self._added_text),
        }

    def defaults(self) -> dict[str, str]:
        """The language and task that the checkpoint fixes, by the rules of transformers."""
        if not self._languages:
            return {}
        generation = self._checkpoint.generation
        language, task = generation.get("language"), generation.get("task")
        if language is None and task is None:
            language, task = self._forced_prompt()
        defaults = {"task": task} if task == "translate" else {}
        if language is None:
            return defaults
        name = str(language).lower().strip("<|>")
        code = name if name in self._languages else _core.language_code(name)
        if code in self._languages:
            return defaults | {"language": code}
        warnings.warn(
            f"{self._checkpoint.folder} fixes the language {language!r}, which has no token in "
            "its tokenizer; the language will be detected",
            stacklevel=1,
        )
        return defaults

    def to_bytes(self) -> bytes:
        """The bundle's tokenizer.bin."""
        tokens = [b""] * self._special["end"]
        to_byte = _byte_alphabet()
        for text, token in self._ids.items():
            if 0 <= token < len(tokens):
                tokens[token] = text.translate(to_byte).encode("latin-1", "replace")
        for token, text in sorted(self._added_text.items()):
            tokens += [b""] * (token - len(tokens)) + [text.encode(errors="replace")]
        return tokenizer_file(tokens)

    def _read_languages(self) -> dict[str, int]:
        generation, size = self._checkpoint.generation, self._checkpoint.shape.vocabulary_size
        # English-only checkpoints list the language tokens too, but were never trained on them.
        if not generation.get("is_multilingual", self._special["end"] != _ENGLISH_ONLY_END):
            return {}
        listed = generation.get("lang_to_id") or {}

        def is_language(text: str, token: int) -> bool:
            if text in listed or not re.fullmatch(r"<\|[a-z]{2,3}\|>", text):
                return text in listed
            # Some added control tokens, such as <|pad|>, look like a language token.
            return token < self._first_timestamp or text.strip("<|>") not in _CONTROL_NAMES

        return {
            text.strip("<|>").lower(): token
            for text, token in self._ids.items()
            if is_language(text, token) and self._special["end"] < token < size
        }

    def _read_added_text(self) -> dict[int, str]:
        """The words that a fine-tune added after the timestamps, such as [UH]."""
        first, size = (
            self._first_timestamp + WINDOW_FRAMES + 1,
            self._checkpoint.shape.vocabulary_size,
        )
        if size < first:
            raise ModelError(
                f"{self._checkpoint.folder} has {size} tokens, but Whisper's timestamps run to "
                f"{first}; its embeddings may have been resized to a tokenizer without them"
            )
        languages = set(self._languages.values())
        return {
            token: text
            for text, token in self._ids.items()
            if text and first <= token < size and token not in languages
        }

    def _forced_prompt(self) -> tuple[str | None, str | None]:
        """The language and task in `forced_decoder_ids`, the older way of fixing them."""
        try:
            forced = dict(self._checkpoint.setting("forced_decoder_ids") or ())
        except (TypeError, ValueError) as error:
            raise ModelError(
                f"forced_decoder_ids in {self._checkpoint.folder} must be pairs of a position "
                "and a token"
            ) from error
        language = next((c for c, token in self._languages.items() if token == forced.get(1)), None)
        task = "translate" if forced.get(2) == self._special["translate"] else None
        # OpenAI's own config.json forces English, and fine-tunes in any language inherit that.
        is_inherited = self._checkpoint.generation.get("forced_decoder_ids") is None
        return (None if is_inherited and language == "en" else language), task

    def _find(self, names: list[str]) -> int:
        for name in names:
            if f"<|{name}|>" in self._ids:
                return self._ids[f"<|{name}|>"]
        raise ModelError(f"the tokenizer in {self._checkpoint.folder} lacks <|{names[0]}|>")


def _byte_alphabet() -> dict[int, int]:
    """GPT-2 writes the bytes that are not visible in Latin-1 as the characters from U+0100 on."""
    invisible = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    return dict(enumerate(invisible, 0x100))
