"""Send one message, read as JSON from standard input so that its URL is on no command line."""

import json
import sys

BAD_URL = 3


def main() -> int:
    import apprise

    message = json.load(sys.stdin.buffer)
    service = apprise.Apprise()
    if not service.add(message.pop("url")):
        return BAD_URL
    return 0 if service.notify(body_format=apprise.NotifyFormat.TEXT, **message) else 1


if __name__ == "__main__":
    sys.exit(main())
