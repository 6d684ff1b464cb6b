"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message is one sentence that names the cause and, where there is one, the cure."""
