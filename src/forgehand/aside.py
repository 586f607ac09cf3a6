"""Calling a function in a process of its own, where it has a core to itself and its memory is given back."""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from forgehand.failures import ForgehandError

P = ParamSpec("P")
T = TypeVar("T")

_cores = threading.Semaphore(os.cpu_count() or 1)


def call_aside(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    # Not multiprocessing, whose children import from the current directory, which may be the change under review.
    command = [sys.executable, "-P", "-m", __name__]
    with _cores:
        done = subprocess.run(
            command, input=pickle.dumps((function, args, kwargs)), capture_output=True, check=False
        )
    if done.returncode:
        raise RuntimeError(
            f"A worker ended with status {done.returncode}: {done.stderr.decode(errors='replace')[-2000:]}"
        )
    value, refusal = pickle.loads(done.stdout)
    if refusal:
        raise ForgehandError(*refusal)
    return value  # type: ignore[no-any-return]


def _serve() -> None:
    gc.set_threshold(200_000)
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
    _serve()
