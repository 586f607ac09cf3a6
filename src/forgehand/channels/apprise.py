"""Every other service, through apprise.

It runs in a process of its own, because it reads proxies from the global environment, logs its addresses and
cannot be interrupted.
"""

import asyncio
import sys
from importlib.util import find_spec

from forgehand.channels.apprise_process import BAD_URL
from forgehand.channels.chat import fitted
from forgehand.channels.dialects import Plain
from forgehand.channels.errand import Errand, secret
from forgehand.channels.posting import Passing, encode, persist
from forgehand.failures import ForgehandError
from forgehand.publish.wording import headline
from forgehand.result import Delivery

BODY_CHARACTERS = 1800  # Discord, among the strictest, takes 2,000 with the title.
_SECONDS = 60


async def send(errand: Errand) -> Delivery:
    if not find_spec("apprise"):
        next_step = "Install forgehand with its `apprise` extra."
        raise ForgehandError("invalid_config", "apprise is not installed.", next_step=next_step)
    result, plain = errand.announcement.result, Plain()
    text = await fitted(errand, lambda markdown: len(plain.write(markdown)) <= BODY_CHARACTERS)
    message = {
        "url": secret(errand.env, errand.channel.url_env),
        "title": headline(result),
        "body": plain.write(text),
        "notify_type": "failure" if result.failure else "warning" if result.findings else "success",
    }
    await persist(lambda: _notify(errand, encode(message)), errand.sleep)
    return errand.sent()


async def _notify(errand: Errand, message: bytes) -> None:
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    command = (sys.executable, "-P", "-m", f"{__package__}.apprise_process")
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=nowhere, stderr=nowhere, env=_environment(errand)
    )
    try:
        await asyncio.wait_for(process.communicate(message), _SECONDS)
    except TimeoutError:
        raise Passing(f"apprise took more than {_SECONDS} seconds.") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode == BAD_URL:
        cause = f"{errand.channel.url_env} does not hold a URL that apprise knows."
        raise ForgehandError("invalid_config", cause, next_step="Correct it as apprise's manual describes.")
    if process.returncode:
        raise Passing("apprise could not send it. Its `apprise -vv` command shows why.")


def _environment(errand: Errand) -> dict[str, str]:
    wanted = ("_PROXY", "PATH", "HOME", "_CA_BUNDLE", "SYSTEMROOT")
    env = {name: value for name, value in errand.env.items() if name.upper().endswith(wanted)}
    trusted = errand.env.get("SSL_CERT_FILE")
    return {"REQUESTS_CA_BUNDLE": trusted, **env} if trusted else env
