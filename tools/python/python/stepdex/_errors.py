"""Exceptions, split by what the caller does next, and warnings."""

import os
import re
import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class Error(Exception):
    """The base of stepdex's own errors. A failure of the system is an `OSError`."""


class QueryError(Error, ValueError):
    """Fix the query, or the keywords of the call.

    `field` is the one to fix, such as `"window"`, or `None` if it is not one alone.
    """

    field: str | None = None


class InputError(Error, ValueError):
    """Fix the input."""


class DamagedError(Error):
    """Restore the file, or name the right one."""


class UnsupportedError(Error):
    """Upgrade: a later release wrote this file."""


class ConflictError(Error):
    """Open the index again and retry: another writer changed it meanwhile."""


class MemoryLimitError(Error, MemoryError):
    """Narrow the query, or raise its `max_memory`."""

    # For the server on a Spark driver, which words the refusal itself.
    _limit: int
    _advice: str


class StepdexWarning(UserWarning):
    """The call succeeded, but may not have done what was intended."""


BY_CODE: dict[str, type[Error]] = {
    "query": QueryError,
    "input": InputError,
    "damaged": DamagedError,
    "unsupported": UnsupportedError,
    "conflict": ConflictError,
    "memory": MemoryLimitError,
}

# Quoted text is the user's, and is matched only to be passed over.
_FLAG = re.compile(r'"(?:\\.|[^"\\])*"|(?<![^ (])--([a-z]+(?:-[a-z]+)*)(?=[ ,;]|$)')


def _with_keywords(message: str) -> str:
    """Spells the flags that a message suggests as keywords."""
    return _FLAG.sub(lambda m: f"`{m[1].replace('-', '_')}`" if m[1] else m[0], message)


def exception(code: str, message: str, field: str | None) -> Error:
    """What the native module raises for an error of the library."""
    error = BY_CODE.get(code, Error)(_with_keywords(message))
    if isinstance(error, QueryError):
        error.field = field
    return error


def over_limit(message: str, limit: int, advice: str) -> MemoryLimitError:
    """What the native module raises for a query that needs too much memory."""
    error = MemoryLimitError(f"{message} (`max_memory` sets the limit)")
    error._limit, error._advice = limit, advice
    return error


def warn(messages: Iterable[str]) -> None:
    """Issues warnings at the line that called into the package."""
    package = os.path.dirname(__file__) + os.sep
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(_with_keywords(message), StepdexWarning, stacklevel=level)
