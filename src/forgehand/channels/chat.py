"""Feishu, WeCom and Slack bots. Each gets one message, within its documented limit."""

import asyncio
import hmac
import json
import time
from base64 import b64encode
from collections.abc import Callable, Collection
from typing import Any

from forgehand.channels import dialects
from forgehand.channels.errand import Errand, secret
from forgehand.channels.fitting import fit
from forgehand.channels.posting import Passing, encode, post
from forgehand.channels.wording import chat_text
from forgehand.failures import ForgehandError
from forgehand.forges.replies import Reply
from forgehand.publish import wording
from forgehand.publish.markdown import heading
from forgehand.result import Delivery

FEISHU_BODY_BYTES = 20_000
WECOM_CONTENT_BYTES = 4096
SLACK_SECTION_CHARACTERS = 3000
_SLACK_SECTIONS = (
    4  # Slack refuses blocks of about 13,000 characters in all, a limit that it does not document.
)
_FEISHU_COLOURS = {"approve": "green", "comment": "yellow", "request_changes": "red"}


async def feishu(errand: Errand) -> Delivery:
    result = errand.announcement.result
    key = secret(errand.env, errand.channel.secret_env) if errand.channel.secret_env else None
    mention = _mention(errand, "<at id={}></at>", errand.person.feishu)
    colour = "orange" if result.failure else _FEISHU_COLOURS.get(result.verdict or "", "grey")
    header = {"title": {"tag": "plain_text", "content": wording.headline(result)}, "template": colour}

    def body(markdown: str) -> bytes:
        elements = [{"tag": "markdown", "content": mention + dialects.Feishu().write(markdown)}]
        card = {"schema": "2.0", "header": header, "body": {"elements": elements}}
        return encode({"msg_type": "interactive", "card": card} | (_feishu_signature(key) if key else {}))

    text = await fitted(errand, lambda markdown: len(body(markdown)) <= FEISHU_BODY_BYTES)
    await post(errand, lambda: (body(text), {}), lambda reply: _check_code(reply, "code", "msg", {11232}))
    return errand.sent()


async def wecom(errand: Errand) -> Delivery:
    start = f"**{heading(errand.announcement.result)}**\n" + _mention(errand, "<@{}>", errand.person.wecom)

    def content(markdown: str) -> str:
        return start + dialects.WeCom().write(markdown)

    text = await fitted(errand, lambda markdown: len(content(markdown).encode()) <= WECOM_CONTENT_BYTES)
    body = encode({"msgtype": "markdown", "markdown": {"content": content(text)}})
    busy = {-1, 45009, 45033}
    await post(errand, lambda: (body, {}), lambda reply: _check_code(reply, "errcode", "errmsg", busy))
    return errand.sent()


async def slack(errand: Errand) -> Delivery:
    title = heading(errand.announcement.result)
    start = f"*{title}*\n{_mention(errand, '<@{}>', errand.person.slack)}".strip()

    def sections(markdown: str) -> list[str]:
        packed = [start]
        for block in dialects.Slack().blocks(markdown):
            joined = f"{packed[-1]}\n\n{block}"
            packed[-1:] = (
                [joined] if _slack_length(joined) <= SLACK_SECTION_CHARACTERS else [packed[-1], block]
            )
        return packed

    def fits(markdown: str) -> bool:
        packed = sections(markdown)
        return len(packed) <= _SLACK_SECTIONS and max(map(_slack_length, packed)) <= SLACK_SECTION_CHARACTERS

    # Without `verbatim`, Slack makes a ping of a bare @here.
    blocks = [
        {"type": "section", "text": {"type": "mrkdwn", "text": section, "verbatim": True}}
        for section in sections(await fitted(errand, fits))
    ]
    body = encode({"text": title, "blocks": blocks, "unfurl_links": False, "unfurl_media": False})
    await post(errand, lambda: (body, {}), _check_ok)
    return errand.sent()


async def fitted(errand: Errand, fits: Callable[[str], bool]) -> str:
    # A long report is parsed several times over, which the server's event loop must not wait for.
    return await asyncio.to_thread(lambda: fit(chat_text(errand), errand.announcement.report_url, fits))


def _mention(errand: Errand, form: str, user: str | None) -> str:
    wanted = user and errand.channel.mention_author and errand.announcement.result.findings
    return f"{form.format(user)}\n" if wanted else ""


def _feishu_signature(key: str) -> dict[str, str]:
    """Feishu makes the timestamp and the secret the key, and signs an empty message."""
    now = str(int(time.time()))
    return {
        "timestamp": now,
        "sign": b64encode(hmac.digest(f"{now}\n{key}".encode(), b"", "sha256")).decode(),
    }


def _slack_length(text: str) -> int:
    """In UTF-16 units, the stricter reading of Slack's "characters"."""
    return len(text.encode("utf-16-le")) // 2


def _check_code(reply: Reply, code_key: str, text_key: str, busy: Collection[int]) -> None:
    try:
        document: Any = json.loads(reply.body)
        code = int(document[code_key])
    except (ValueError, TypeError, KeyError):
        raise _not_the_service(reply) from None
    message = f"{reply.call} answered with error {code}: {str(document.get(text_key))[:300].rstrip('.')}."
    if code in busy:
        raise Passing(message, throttled=True)
    if code:
        raise ForgehandError("channel_refused", message)


def _check_ok(reply: Reply) -> None:
    if reply.body.strip() != b"ok":
        raise _not_the_service(reply)


def _not_the_service(reply: Reply) -> ForgehandError:
    message = f"{reply.call} answered {reply.status}, but not as this kind of bot does."
    return ForgehandError("channel_refused", message, next_step="Check the channel's `kind` and its URL.")
