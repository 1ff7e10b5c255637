"""The model's tokenizer, and the codes of Whisper's languages, as programs use them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import harken
from harken._core import tools

_LANGUAGE_CODES = tuple(
    """
    af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi
    hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn
    no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi
    yi yo zh yue
    """.split()  # noqa: SIM905
)


@dataclass
class Encoding:
    ids: list[int]


class Vocabulary:
    """`WhisperModel.hf_tokenizer`: the core's tokenizer, with methods of Hugging Face's."""

    def __init__(self, model: harken.Model) -> None:
        self._model = model
        self.special = tools.special_tokens(model.core)
        self.special["startoflm"] = self.special["startofprev"] - 1
        self.special["nocaptions"] = self.special["nospeech"]  # its name before large-v3
        self.suppressed = tools.suppressed_tokens(model.core)

    def encode(self, sequence: str, add_special_tokens: bool = True) -> Encoding:
        ids = tools.encode(self._model.core, sequence)
        if add_special_tokens:
            opening = (self.special["startoftranscript"], self.special["notimestamps"])
            ids = [*opening, *ids, self.special["endoftext"]]
        return Encoding(ids)

    def decode(self, ids: Iterable[int]) -> str:
        """Special tokens and timestamps have no text."""
        return tools.decode(self._model.core, list(ids))

    def get_vocab(self) -> dict[str, int]:
        return dict(self._ids)

    def token_to_id(self, token: str) -> int | None:
        return self._ids.get(token)

    @cached_property
    def _ids(self) -> dict[str, int]:
        # In Hugging Face's names, the bytes that do not print are the letters from U+0100 on.
        hidden = (byte for byte in range(256) if byte == 32 or not chr(byte).isprintable())
        letters = {byte: 256 + number for number, byte in enumerate(hidden)}
        return {
            token.decode("latin-1").translate(letters): id
            for id, token in enumerate(tools.token_bytes(self._model.core))
            if token or id < self.special["endoftext"]
        } | {f"<|{name}|>": id for name, id in self.special.items()}


class Tokenizer:
    def __init__(
        self,
        tokenizer: Vocabulary,
        multilingual: bool,
        task: str | None = None,
        language: str | None = None,
    ) -> None:
        if multilingual and task not in ("transcribe", "translate"):
            raise harken.OptionError(f"task must be transcribe or translate, not {task!r}")
        if multilingual and language not in _LANGUAGE_CODES:
            raise harken.OptionError(f"language must be a code such as fr, not {language!r}")
        special = tokenizer.special
        self.tokenizer = tokenizer
        self.task = special[str(task)] if multilingual else None
        self.language = special.get(str(language)) if multilingual else None
        self.language_code = language if multilingual else "en"
        self.transcribe = special["transcribe"]
        self.translate = special["translate"]
        self.sot = special["startoftranscript"]
        self.sot_lm = special["startoflm"]
        self.sot_prev = special["startofprev"]
        self.eot = special["endoftext"]
        self.no_speech = special["nospeech"]
        self.no_timestamps = special["notimestamps"]
        self.timestamp_begin = self.no_timestamps + 1
        self.sot_sequence = [id for id in (self.sot, self.language, self.task) if id is not None]
        self.non_speech_tokens = tuple(sorted(id for id in tokenizer.suppressed if id < self.eot))

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: Iterable[int]) -> str:
        return self.tokenizer.decode(tokens)


def get_suppressed_tokens(tokenizer: Tokenizer, suppress_tokens: Iterable[int]) -> tuple[int, ...]:
    """The ids that are never written. -1 stands for the model's own list."""
    ids = set(suppress_tokens)
    if -1 in ids:
        ids.update(tokenizer.non_speech_tokens)
    tasks = (tokenizer.transcribe, tokenizer.translate, tokenizer.no_speech)
    ids.update(tasks, (tokenizer.sot, tokenizer.sot_lm, tokenizer.sot_prev))
    return tuple(sorted(ids - {-1}))
