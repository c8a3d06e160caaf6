"""The one error type that all packages raise for bad input, and telling bad input from a failing machine."""

import errno
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NOT_PERMITTED = (errno.EACCES, errno.EPERM, errno.EROFS)
EXHAUSTED = (errno.ENOMEM, errno.EMFILE, errno.ENFILE)
# PyTorch raises RuntimeError for a failing device and for a wrong tensor alike; only the words tell them apart.
OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|not enough memory|ALLOC_FAILED", re.IGNORECASE)
DEVICE_FAULT = re.compile(r"CUDA (error|driver)|CUBLAS_STATUS|cuDNN error|no kernel image|MPS backend")


class TrimmerError(ValueError):
    """Bad input. The message is one line that names the cause and the cure."""


def require(condition: object, message: str) -> None:
    """Raise `TrimmerError(message)` unless the condition holds."""
    if not condition:
        raise TrimmerError(message)


def is_machine_failure(error: BaseException) -> bool:
    """Whether memory, the disk, a permission or a GPU failed. No input is to blame for those."""
    if isinstance(error, RuntimeError):
        return bool(OUT_OF_MEMORY.search(str(error)) or DEVICE_FAULT.search(str(error)))
    return isinstance(error, MemoryError) or getattr(error, "errno", None) in DISK_FULL + NOT_PERMITTED + EXHAUSTED


@contextmanager
def blame_input(message: Callable[[str], str], *kinds: type[Exception]) -> Iterator[None]:
    """Report these kinds of error as `TrimmerError(message(cause))`. A failure of the machine passes as it is."""
    try:
        yield
    except kinds as error:
        if isinstance(error, TrimmerError) or is_machine_failure(error):
            raise
        raise TrimmerError(message(describe(error))) from error


@contextmanager
def blame_code(owner: str, when: str) -> Iterator[None]:
    """Report what a user's code raises in one line. `owner` is such as "The agent 'my_module:Mine'"."""
    try:
        yield
    except Exception as error:
        if os.environ.get("TRIMMER_DEBUG") or is_machine_failure(error):
            raise
        hint = "" if isinstance(error, TrimmerError) else "; set TRIMMER_DEBUG=1 for the traceback."
        raise TrimmerError(f"{owner} failed {when}: {describe(error)}{hint}") from error


def describe(error: BaseException) -> str:
    """Any exception as one line."""
    text, code = " ".join(str(error).split()), getattr(error, "errno", None)
    from_torch = isinstance(error, RuntimeError)
    if from_torch and OUT_OF_MEMORY.search(text):
        return f"Out of memory ({text:.160}); free some, use shorter videos, or choose another --device."
    if from_torch and DEVICE_FAULT.search(text):
        return f"The GPU failed ({text:.160}); use --device cpu, or a PyTorch that is built for this card."
    if isinstance(error, MemoryError) or code == errno.ENOMEM:
        return f"Out of memory ({text}); free some, or use shorter videos."
    if code in DISK_FULL:
        return f"The disk is full ({text}); free some space and run the command again."
    if code in NOT_PERMITTED:
        return f"No permission ({text}); change the file's permissions, or use another."
    if code in EXHAUSTED:
        return f"Too many files are open ({text}); close some, or raise `ulimit -n`."
    return text if isinstance(error, TrimmerError) else f"{type(error).__name__}: {text}"
