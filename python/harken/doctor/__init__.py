"""What `harken doctor` finds."""

from typing import NamedTuple


class Finding(NamedTuple):
    label: str
    text: str
    passed: bool = True
