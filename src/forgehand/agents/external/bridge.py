"""A script for the sandbox: forgehand's MCP server, for an agent that can reach one only over standard streams.

It may run under an image's older Python.
"""

import json
import os
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit


def main() -> None:
    url = urlsplit(os.environ["FORGEHAND_MCP_URL"])
    headers = {
        "Authorization": f"Bearer {os.environ['FORGEHAND_TOKEN']}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    connection = HTTPConnection(url.netloc)
    for line in filter(bytes.strip, sys.stdin.buffer):
        connection.request("POST", url.path, line, headers)
        if reply := connection.getresponse().read():
            print(json.dumps(json.loads(reply)), flush=True)


if __name__ == "__main__":
    main()
