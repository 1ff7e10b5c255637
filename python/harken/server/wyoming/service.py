"""What Wyoming's clients are offered: the models, their languages and the operator's hotwords."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from wyoming.info import AsrModel, AsrProgram, Attribution, Info

from harken import Stream
from harken.server.models import Models
from harken.server.wyoming.events import Format, Request

# Seconds. The client decides where a command ends. Ending one at a hesitation would cut its
# sentence in two, and cause many more errors.
_END_SILENCE = 2
# Home Assistant asks only for a language that is listed, and the region chooses the script.
_CHINESE_LOCALES = ("zh-CN", "zh-TW", "zh-HK")


class Service:
    def __init__(self, models: Models, hotwords: Sequence[str]) -> None:
        self._models = models
        self._hotwords = hotwords
        self._languages = {
            name: _with_locales(model.info.languages) for name, model in models.loaded.items()
        }
        for model in models.loaded.values():  # bad hotwords fail now, and not at the first command
            model.check_options(hotwords=list(hotwords))
        self.info = self._describe()

    def open_stream(self, request: Request, format: Format) -> Stream:
        language = None if request.language in ("", "auto") else request.language
        terms = (*(request.transcript_names or ()), *(request.transcript_terms or ()))
        return self._models[request.name or self._model_for(language)].stream(
            sample_rate=format.rate,
            channels=format.channels,
            language=language,
            end_silence=_END_SILENCE,
            hotwords=list(dict.fromkeys((*self._hotwords, *terms))) or None,
        )

    def _model_for(self, language: str | None) -> str | None:
        """Home Assistant offers the languages of all the models, and never names a model."""
        code = re.split("[-_]", language or "")[0].lower()
        return next((name for name, codes in self._languages.items() if code in codes), None)

    def _describe(self) -> Info:
        common: dict[str, Any] = {"attribution": Attribution("Harken", url=""), "installed": True}
        models = [
            AsrModel(name, description=name, version=None, languages=languages, **common)
            for name, languages in self._languages.items()
        ]
        program = AsrProgram(
            "Harken",
            description="Speech to text",
            version=version("harken"),
            models=models,
            **common,
        )
        return Info(asr=[program])


def _with_locales(codes: Sequence[str]) -> list[str]:
    return [*codes, *(_CHINESE_LOCALES if "zh" in codes else ())]
