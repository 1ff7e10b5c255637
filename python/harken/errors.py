"""The errors that Harken raises."""


class HarkenError(Exception):
    """The base of all of Harken's errors."""


class AudioError(HarkenError, ValueError):
    """The audio cannot be read or is not usable."""


class ModelError(HarkenError):
    """The model cannot be found, compiled or loaded."""


class OptionError(HarkenError, ValueError):
    """An option has a value that is wrong, or that this model does not support."""


class Cancelled(HarkenError):
    """The call was cancelled, or its model was closed."""
