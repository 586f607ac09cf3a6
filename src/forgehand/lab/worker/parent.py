"""Loads the evaluations once, and forks for each trial, so that no trial's state or crash reaches another."""

import faulthandler
import gc
import importlib
import os
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from forgehand.lab.api import Evaluation
from forgehand.lab.worker.channel import KEY_BYTES, Channel, crash
from forgehand.lab.worker.description import describe
from forgehand.lab.worker.trial import run_trial


def main(folder: Path, handle: int) -> None:
    faulthandler.enable()
    control = socket.socket(fileno=handle)
    control.set_inheritable(False)
    sys.path.insert(0, str(folder))
    try:
        evaluations = _load()
        descriptions = [describe(evaluation, folder) for evaluation in evaluations]
        Channel(control).send(evaluations=descriptions, python=sys.version.split()[0])
    except BaseException as error:  # noqa: BLE001 - evaluation code may raise anything, or exit
        Channel(control).send(**crash(error, folder))
    else:
        gc.freeze()
        _serve(control, {evaluation.name: evaluation for evaluation in evaluations}, folder)
    os._exit(0)


def _load() -> list[Evaluation]:
    values = vars(importlib.import_module("evaluations")).values()
    members = (
        member for value in values for member in (value if isinstance(value, list | tuple) else [value])
    )
    return list({id(member): member for member in members if isinstance(member, Evaluation)}.values())


def _serve(control: socket.socket, evaluations: Mapping[str, Evaluation], folder: Path) -> None:
    """A key that comes with a socket starts a trial, and the key alone ends it. So does forgehand's own end."""
    children: dict[bytes, int] = {}
    with suppress(ConnectionError):
        while (message := socket.recv_fds(control, KEY_BYTES, 1))[0]:
            key, handles = message[:2]
            if not handles:
                _end(children.pop(key))
            elif child := os.fork():
                os.close(handles[0])
                children[key] = child
            else:
                try:
                    os.setsid()
                    control.close()
                    os.set_inheritable(handles[0], False)
                    run_trial(Channel(socket.socket(fileno=handles[0])), evaluations, folder)
                finally:
                    os._exit(0)
    for child in children.values():
        _end(child)


def _end(child: int) -> None:
    """Until it is waited for, no other process can take its id."""
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)
    os.waitpid(child, 0)
