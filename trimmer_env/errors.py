"""The one error type that all packages raise for bad input."""

import errno


class TrimmerError(ValueError):
    """Bad input. The message is one line that names the cause and the cure."""


def require(condition: object, message: str) -> None:
    """Raise `TrimmerError(message)` unless the condition holds."""
    if not condition:
        raise TrimmerError(message)


def describe(error: BaseException) -> str:
    """Any exception as one line."""
    text = " ".join(str(error).split())
    if isinstance(error, MemoryError):
        return f"Out of memory ({text}); free some, or use shorter videos."
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk is full ({text}); free some space and run the command again."
    return text if isinstance(error, TrimmerError) else f"{type(error).__name__}: {text}"
