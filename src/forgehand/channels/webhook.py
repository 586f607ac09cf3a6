"""The whole result as JSON, signed as the Standard Webhooks specification describes."""

import hmac
import time
from base64 import b64decode, b64encode

from forgehand.channels.announcement import digest
from forgehand.channels.errand import Errand, secret
from forgehand.channels.posting import encode, post
from forgehand.failures import ForgehandError
from forgehand.result import Delivery


async def send(errand: Errand) -> Delivery:
    announcement, key = errand.announcement, _key(errand)
    identity = f"msg_{digest(announcement.result.id, errand.name)}"
    body = encode(
        {"schema": "forgehand.delivery.v1", "id": identity, "channel": errand.name}
        | announcement.model_dump(mode="json", exclude={"author_email"})
    )

    def request() -> tuple[bytes, dict[str, str]]:
        now = str(int(time.time()))
        signature = b64encode(hmac.digest(key, f"{identity}.{now}.".encode() + body, "sha256")).decode()
        return body, {
            "webhook-id": identity,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{signature}",
        }

    await post(errand, request)
    return errand.sent(f"Delivery {identity}.")


def _key(errand: Errand) -> bytes:
    value = secret(errand.env, errand.channel.secret_env)
    if not value.startswith("whsec_"):
        return value.encode()
    try:
        return b64decode(value.removeprefix("whsec_") + "==")
    except ValueError:
        message = f"{errand.channel.secret_env} starts with whsec_, but the rest is not base64."
        raise ForgehandError("invalid_config", message, next_step="Copy the secret again.") from None
