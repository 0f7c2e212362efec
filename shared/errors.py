"""Failures whose message is written for the user. The API and the command line each render them."""


class HazecastError(Exception):
    pass


class InputError(HazecastError):
    """The input cannot be used; the message names the cause."""


class LimitError(InputError):
    """The input is past a stated limit."""


class NotFoundError(HazecastError):
    pass


class ConflictError(HazecastError):
    """The request is sound but does not fit what is stored."""


class UnavailableError(HazecastError):
    """Something that the work depends on did not answer."""
