"""Bringing an older database up to date, with Alembic."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from forgehand.failures import ForgehandError


def upgrade(connection: Connection) -> None:
    """Within the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        message = f"A newer release of forgehand has written to the database: {error}."
        raise ForgehandError("storage", message, next_step="Upgrade forgehand.") from None
