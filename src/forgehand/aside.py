"""Calling a function in a process of its own, where it has a core to itself and its memory is given back."""

import gc
import os
import pickle
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen
from typing import ParamSpec, TypeVar

from forgehand.failures import ForgehandError

P = ParamSpec("P")
T = TypeVar("T")

_cores = threading.Semaphore(os.cpu_count() or 1)
_waiting: SimpleQueue[Popen[bytes]] = SimpleQueue()


def warm_up(module: str) -> None:
    """Have a process import this module ahead of a call. One that is never called ends with its parent."""
    if _waiting.empty():
        _waiting.put(_start(module))


def call_aside(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    with _cores:
        try:
            worker = _waiting.get_nowait()
        except Empty:
            worker = _start(function.__module__)
        output, errors = worker.communicate(pickle.dumps((function, args, kwargs)))
    if worker.returncode:
        said = errors.decode(errors="replace")[-2000:]
        raise RuntimeError(f"A worker ended with status {worker.returncode}: {said}")
    value, refusal = pickle.loads(output)
    if refusal:
        raise ForgehandError(*refusal)
    return value  # type: ignore[no-any-return]


def _start(module: str) -> Popen[bytes]:
    # Not multiprocessing, whose children import from the current directory, which may be the change under review.
    return Popen([sys.executable, "-P", "-m", __name__, module], stdin=PIPE, stdout=PIPE, stderr=PIPE)


def _serve(module: str) -> None:
    gc.set_threshold(200_000)
    import_module(module)
    function, args, kwargs = pickle.load(sys.stdin.buffer)
    answer: tuple[object, tuple[str, str] | None]
    try:
        answer = (function(*args, **kwargs), None)
    except ForgehandError as error:
        answer = (None, (error.category, error.message))
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
