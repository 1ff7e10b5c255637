"""The microphone, through sounddevice and PortAudio."""

from collections.abc import Generator
from contextlib import closing
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any

from numpy.typing import NDArray

from harken.cli.listen.sources import POLL, Blocks, Warn
from harken.errors import AudioError, OptionError

# Two, as an audio interface may have its microphone on either. Sound servers report dozens.
_MAX_CHANNELS = 2


def list_microphones() -> str:
    default = _sounddevice().default.device["input"]
    return "".join(
        f"{'*' if number == default else ' '} {number:2} {device['name']} "
        f"({device['default_samplerate']:.0f} Hz)\n"
        for number, device in _input_devices().items()
    )


class Microphone:
    can_wait = False

    def __init__(self, which: str | None) -> None:
        device = _find(which)
        self._number, self._name = device["index"], device["name"]
        self.rate = round(device["default_samplerate"])
        self.channels = min(device["max_input_channels"], _MAX_CHANNELS)

    def blocks(self, stop: Event, announce: Warn, warn: Warn) -> Blocks:
        sounddevice = _sounddevice()
        heard, next_warning = 0.0, 0.0
        try:
            with closing(self._captured(stop, announce)) as captured:
                for samples, has_overflowed in captured:
                    if has_overflowed and heard >= next_warning:  # overflows come in bursts
                        warn(f"the microphone overflowed: audio is missing near {heard:.0f} s")
                        next_warning = heard + 1
                    heard += len(samples) / self.rate
                    yield samples
        except sounddevice.PortAudioError as error:
            raise AudioError(f"cannot record from {self._name}: {error.args[0]}") from error

    def _captured(
        self, stop: Event, announce: Warn
    ) -> Generator[tuple[NDArray[Any], bool], None, None]:
        # Pass blocks through a queue, so that the audio thread never waits for the terminal.
        arrived: SimpleQueue[tuple[NDArray[Any], bool]] = SimpleQueue()
        with _sounddevice().InputStream(
            device=self._number,
            samplerate=self.rate,
            channels=self.channels,
            callback=lambda data, _, __, status: arrived.put((data.copy(), status.input_overflow)),
        ) as recording:
            announce(f"listening to {self._name}; Ctrl-C stops")
            while not stop.is_set():
                try:
                    yield arrived.get(timeout=POLL)
                except Empty:
                    if not recording.active:
                        raise AudioError(f"the microphone {self._name} went away") from None


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise AudioError(
            f"the microphone needs PortAudio ({error}); on Debian and Ubuntu, install libportaudio2"
        ) from error
    return sounddevice


def _input_devices() -> dict[int, Any]:
    devices = {d["index"]: d for d in _sounddevice().query_devices() if d["max_input_channels"]}
    if not devices:
        raise AudioError("no microphone was found; a file or - (standard input) needs none")
    return devices


def _find(which: str | None) -> Any:
    sounddevice, devices = _sounddevice(), _input_devices()
    if which is None:
        found = devices.get(sounddevice.default.device["input"])
    elif which.isdecimal():
        found = devices.get(int(which))
    else:
        try:
            found = sounddevice.query_devices(which, "input")
        except ValueError:  # none, or several
            found = None
    if found is None:
        problem = "there is no default microphone"
        if which is not None:
            problem = f"{which!r} does not name exactly one microphone"
        raise OptionError(f"{problem}; --microphone takes one of:\n{list_microphones().rstrip()}")
    return found
