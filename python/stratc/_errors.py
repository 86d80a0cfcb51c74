"""What stratc raises. Each message is the one that the command line would show."""


class StratcError(Exception):
    """A job failed. The base of stratc's other exceptions."""

    __module__ = "stratc"


class InputError(StratcError, ValueError):
    """The strategy, the grid, the bars or an option is wrong. The message names the place and the cause."""

    __module__ = "stratc"


class DisagreementError(StratcError):
    """A backend did not make the interpreter's trades. The message shows the first that differs."""

    __module__ = "stratc"


class StratcWarning(UserWarning):
    """Something doubtful in the strategy or the bars, which did not stop the job."""

    __module__ = "stratc"
