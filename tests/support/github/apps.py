"""Who is calling, and GitHub Apps."""

import time
from datetime import UTC, datetime
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from tests.support.fakes.server import Refusal, Response, Routes
from tests.support.github.model import Token

route = Routes()


@cache
def key_pair() -> tuple[str, bytes]:
    key = rsa.generate_private_key(65537, 2048)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    return private.decode(), key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def check_signature(hub, request):
    signature = request.headers["Authorization"].removeprefix("Bearer ")
    try:
        claims = jwt.decode(signature, hub.app.public_key, ["RS256"], issuer=hub.app.id)
    except jwt.PyJWTError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    if claims["exp"] > time.time() + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")


@route("GET /user", needs="metadata:read", signed_in=True)
def user(hub, request):
    if request.user.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return Response(200, {"login": request.user})


@route("GET /repos/{owner}/{repo}/installation", needs="app")
def installation(hub, request):
    if not hub.app.installed:
        raise Refusal(404, "Not Found")
    return Response(200, {"id": 77, "app_slug": hub.app.slug})


@route("POST /app/installations/{installation_id}/access_tokens", needs="app")
def access_token(hub, request):
    assert request.args["installation_id"] == "77"
    names = request.json.get("repositories")
    if names and names != [hub.path.partition("/")[2]]:
        raise Refusal(422, "There is at least one repository that does not exist or is not accessible.")
    token = Token(
        f"{hub.app.slug}[bot]", hub.app.permissions, int(time.time()) + hub.app.token_seconds, names
    )
    expires = datetime.fromtimestamp(token.expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    issued = {
        "token": hub.issue_token("ghs_", token),
        "expires_at": expires,
        "permissions": token.permissions,
    }
    return Response(201, issued)
