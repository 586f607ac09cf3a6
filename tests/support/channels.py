"""Announcements to send, and loopback bots that enforce their vendors' documented limits and signatures."""

import hmac
import time
import uuid
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from standardwebhooks import Webhook, WebhookVerificationError

from forgehand.channels.announcement import Announcement
from forgehand.result import Failure, Finding, Result
from tests.support.fakes.server import Request, Response, serving

KEY = "7f3a9c1e-hook-key-52d8"
SECRET = "whsec_" + b64encode(b"a signing secret for tests").decode()
FAILURE = Failure(category="crashed", message="It stopped.", next_step="Start it again.")


def finding(**changes) -> Finding:
    place = {"path": "app.py", "line": 2, "end_line": 2, "fingerprint": "f1", "source": "model"}
    text = {"title": "Divides by zero", "body": "An empty list has no length.", "category": "correctness"}
    return Finding(**place | text | {"severity": "major", "confidence": 0.9} | changes)


def result(*findings: Finding, **changes) -> Result:
    verdict = "request_changes" if findings else "approve"
    run = {"id": uuid.uuid4().hex, "mode": "review", "status": "complete", "started_at": datetime.now(UTC)}
    return Result(**run | {"findings": findings, "verdict": verdict, "summary": "Adds a mean."} | changes)


def announcement(result: Result, **changes) -> Announcement:
    target = {"workspace": "core", "trigger": "main", "target_kind": "push", "title": "Add a mean"}
    return Announcement(result=result, **target | {"report_url": "http://127.0.0.1/runs/1"} | changes)


class Waits(list):
    """Stands in for `sleep`."""

    async def __call__(self, seconds):
        self.append(seconds)


def feishu_sign(timestamp: str, secret: str) -> str:
    return b64encode(hmac.new(f"{timestamp}\n{secret}".encode(), digestmod="sha256").digest()).decode()


class Bot:
    """`kind` is a kind of channel. `faults` are answered first, one a request; None drops the connection."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.env: dict[str, str] = {}
        self.faults: list[Response | None] = []
        self.requests: list[Request] = []
        self.accepted: list[dict] = []

    @property
    def text(self) -> str:
        """Of the one message that it took."""
        [message] = self.accepted
        match self.kind:
            case "feishu":
                return "\n\n".join(element["content"] for element in message["card"]["body"]["elements"])
            case "wecom":
                return message["markdown"]["content"]
            case "slack":
                return "\n\n".join(block["text"]["text"] for block in message["blocks"])
        return message["message"]

    def answer(self, request: Request) -> Response | None:
        self.requests.append(request)
        if self.faults:
            return self.faults.pop(0)
        if KEY not in (request.path.rpartition("/")[2], request.query.get("key")):
            return Response(404, b"no_service")
        refusal, success = getattr(self, f"_{self.kind}")(request)
        if not refusal:
            self.accepted.append(request.json)
        return refusal or Response(200, success)

    def _feishu(self, request):
        body, error = request.json, None
        now, card = body.get("timestamp", "0"), body["card"]
        if len(request.body) > 20_000 or card["schema"] != "2.0" or "elements" in card:
            error = {"code": 9499, "msg": "Bad Request"}
        if abs(time.time() - int(now)) > 3600 or body.get("sign") != feishu_sign(now, SECRET):
            error = {
                "code": 19021,
                "msg": "sign match fail or timestamp is not within one hour from current time",
            }
        return error and Response(200, error), {"code": 0, "msg": "success", "data": {}}

    def _wecom(self, request):
        too_long = len(request.json[request.json["msgtype"]]["content"].encode()) > 4096
        error = {"errcode": 40058, "errmsg": "markdown.content exceed max length 4096"}
        return too_long and Response(200, error), {"errcode": 0, "errmsg": "ok"}

    def _slack(self, request):
        blocks = request.json["blocks"]
        invalid = len(blocks) > 50 or not all(0 < len(block["text"]["text"]) <= 3000 for block in blocks)
        return invalid and Response(400, b"invalid_blocks"), b"ok"

    def _webhook(self, request):
        try:
            Webhook(SECRET).verify(request.body, dict(request.headers))
        except WebhookVerificationError:
            return Response(401, b"bad signature"), None
        return None, b""

    def _apprise(self, request):
        return None, {}


@contextmanager
def bot(kind: str) -> Iterator[Bot]:
    """Its `env` holds HOOK and SIGNING."""
    receiver = Bot(kind)
    with serving(receiver.answer) as origin:
        url = f"{origin}/send?key={KEY}" if kind == "wecom" else f"{origin}/hook/{KEY}"
        receiver.env = {
            "HOOK": url.replace("http", "json", 1) if kind == "apprise" else url,
            "SIGNING": SECRET,
        }
        yield receiver
