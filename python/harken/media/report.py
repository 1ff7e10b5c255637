"""Formats the warnings about a file's audio."""

from dataclasses import dataclass

_MAX_WARNINGS = 20
_MORE = "more audio was lost"


@dataclass(frozen=True)
class Report:
    """Adds to `warnings`. Times are given in seconds from `offset`."""

    warnings: list[str]
    offset: float = 0.0
    prefix: str = ""

    def note(self, message: str) -> None:
        if self.prefix + message not in self.warnings:
            self.warnings.append(self.prefix + message)

    def gap(self, start: float, end: float) -> None:
        span = f"{self._clock(start)} to {self._clock(end)}"
        self._loss(start, f"audio from {span} is damaged or missing, and taken as silence")

    def skipped(self, time: float) -> None:
        self._loss(time, f"damaged data at {self._clock(time)} was skipped")

    def unreadable_link(self, cause: Exception) -> None:
        self._loss(0, f"the part that begins at {self._clock(0)} was skipped: {cause}")

    def cut_off(self, time: float) -> None:
        self.note(f"no audio after {self._clock(time)}: the file seems cut off or damaged")

    def _loss(self, time: float, message: str) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(self.prefix + message)
        elif not any(warning.startswith(_MORE) for warning in self.warnings):
            self.warnings.append(f"{_MORE} from {self._clock(time)} on")

    def _clock(self, seconds: float) -> str:
        minutes, hundredths = divmod(round((self.offset + seconds) * 100), 6000)
        return f"{minutes // 60}:{minutes % 60:02d}:{hundredths / 100:05.2f}"
