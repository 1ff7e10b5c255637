"""Converts between Chinese scripts for the core."""

from functools import cache

from opencc import OpenCC

_converter = cache(OpenCC)


def convert(text: str, configuration: str) -> str:
    return str(_converter(configuration).convert(text))
