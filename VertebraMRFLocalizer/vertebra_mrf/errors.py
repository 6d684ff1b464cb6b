"""The exception that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message is one sentence that names the cause and, where there is one, the cure."""


class NotFoundError(InputError):
    """The scan is sound, but does not show the vertebra that is asked for."""


class UnknownNameError(InputError, KeyError):
    """A name that was looked up, such as a level's or a measurement's, does not exist."""

    __str__ = InputError.__str__  # KeyError would put the sentence in quotes
