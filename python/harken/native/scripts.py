"""What the core takes from Python's libraries: Chinese scripts, and breaks between words."""

from functools import cache
from itertools import accumulate
from typing import Any

_WORD_MODELS = {
    "ja": ["japanese"],
    "th": ["thai"],
    "zh": ["simplified_chinese", "traditional_chinese"],
    "yue": ["traditional_chinese"],
}


def convert(text: str, configuration: str) -> str:
    return str(_converter(configuration).convert(text))


def word_starts(text: str, language: str) -> list[int]:
    """Where a line may break, in bytes of UTF-8. Empty for a language that BudouX does not know."""
    models = _WORD_MODELS.get(language)
    if not models:
        return []
    is_traditional = len(models) > 1 and convert(text, "t2s") != text
    phrases = _parser(models[is_traditional]).parse(text)
    return [0, *accumulate(len(phrase.encode("utf-8", "surrogatepass")) for phrase in phrases)]


@cache
def _converter(configuration: str) -> Any:
    from opencc import OpenCC

    return OpenCC(configuration)


@cache
def _parser(model: str) -> Any:
    import budoux

    return getattr(budoux, f"load_default_{model}_parser")()
