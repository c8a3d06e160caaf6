"""Ctrl-C that cannot get lost. PyAV drops a KeyboardInterrupt that arrives inside some of its calls."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_requested = False


def stop_if_interrupted() -> None:
    """Raise the KeyboardInterrupt again, if there was one."""
    if _requested:
        raise KeyboardInterrupt


def _interrupt(_signal: int, _frame: object) -> None:
    global _requested
    _requested = True
    raise KeyboardInterrupt


@contextmanager
def remembering_interrupts() -> Iterator[None]:
    """Remember each signal that would raise KeyboardInterrupt in the block. A program's own handlers stay."""
    global _requested
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) is signal.default_int_handler]
    if not numbers or threading.current_thread() is not threading.main_thread():
        yield
        return
    try:
        for number in numbers:
            signal.signal(number, _interrupt)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
        interrupted, _requested = _requested, False
        if interrupted:
            raise KeyboardInterrupt
