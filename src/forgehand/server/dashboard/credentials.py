"""The admin's user name and password."""

from dataclasses import dataclass, field
from hmac import compare_digest
from typing import Self

from argon2 import PasswordHasher, extract_parameters
from argon2.exceptions import InvalidHashError, VerificationError

from forgehand.failures import ForgehandError
from forgehand.server.setup import Setup


@dataclass(frozen=True, slots=True)
class Credentials:
    username: bytes
    secret: bytes = field(repr=False)
    is_hashed: bool

    @classmethod
    def of(cls, setup: Setup) -> Self:
        """Checked here and not at the start, since a worker reads the same file and needs no password."""
        admin = setup.settings.admin
        variable = admin.password_hash_env or admin.password_env
        if not variable:
            raise ForgehandError("no_admin", "The configuration names no password for the dashboard.")
        for name in (admin.username_env, variable):
            if name and not setup.secret(name):
                raise ForgehandError("no_admin", f"The variable `{name}` is empty or not set.")
        if admin.password_hash_env:
            try:
                extract_parameters(setup.secret(variable))
            except InvalidHashError:
                message = (
                    f"`{variable}` holds no argon2 hash. A shell or Compose may have expanded its `$` signs."
                )
                raise ForgehandError("no_admin", message) from None
        username = setup.secret(admin.username_env) or "admin"
        return cls(_bytes(username), _bytes(setup.secret(variable)), bool(admin.password_hash_env))

    def accept(self, username: str, password: str) -> bool:
        """Both are always checked, so that the time taken does not tell which was wrong."""
        return compare_digest(_bytes(username.strip()), self.username) & self._is_password(_bytes(password))

    def _is_password(self, password: bytes) -> bool:
        if not self.is_hashed:
            return compare_digest(password, self.secret)
        try:
            return PasswordHasher().verify(self.secret, password)
        except (VerificationError, InvalidHashError):
            return False


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
