"""The compiler's progress bar, which shows only on a terminal."""

from typing import Any

from tqdm import tqdm


def progress_bar(title: str, total: int) -> "tqdm[Any]":
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    return tqdm(desc=title, total=total, bar_format=layout, disable=None, leave=False)
