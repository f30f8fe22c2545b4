"""Failures that users can mend, and how they are told."""

import errno
import re


class UserError(Exception):
    """A fault in the user's input, shown as a message (cause and fix) with no traceback."""


def explanation(error: BaseException | None) -> str | None:
    """The message for a failure that is no bug. Libraries often raise another error while handling it."""
    if error is None:
        return None
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The memory ran out. Close other programs, or use a machine with more."
    if from_rust := re.search(r"([A-Z][^:]*) \(os error (\d+)\)", str(error)):  # safetensors and tokenizers
        error = OSError(int(from_rust[2]), from_rust[1])
    if not isinstance(error, OSError):
        return explanation(error.__context__)
    fix = ". Free some space, and run the same command again." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
    return f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}{fix}"
