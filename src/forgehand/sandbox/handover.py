"""A script that runs first inside a sandbox. Arguments: SOCKET PORTS STREAMS COMMAND.

It listens on the sandbox's own loopback, hands the listeners to forgehand, and becomes the command.
It may run under an image's older Python.
"""

import array
import os
import shutil
import signal
import socket
import sys


def main(address: str, ports: str, streams: str, command: str) -> None:
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split()]
    host = socket.socket(socket.AF_UNIX)
    host.connect(address)
    handles = array.array("i", [listener.fileno() for listener in listeners])
    host.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, handles)] if handles else [])
    for stream in streams.split():
        os.dup2(host.fileno(), int(stream))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    shell = shutil.which("bash") or "/bin/sh"
    os.execv(shell, [shell, "-c", "--", command])


if __name__ == "__main__":
    main(*sys.argv[1:])
