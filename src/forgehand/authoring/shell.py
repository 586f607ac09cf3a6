"""A run's sandbox, which is opened only when something needs it."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.sandbox import Box, Outcome
from forgehand.secrets.masking import mask

_SETUP_OUTPUT_CHARACTERS = 2_000


class Shell:
    def __init__(
        self,
        settings: Settings,
        opener: Callable[[], AbstractAsyncContextManager[Box]],
        after_setup: Callable[[], Awaitable[None]],
    ) -> None:
        self.notes: list[str] = []
        """What the reader of the result should know."""
        self._settings, self._opener, self._after_setup = settings, opener, after_setup
        self._open = AsyncExitStack()
        self._box: Box | ForgehandError | None = None
        self._news: list[str] = []

    async def close(self) -> None:
        await self._open.aclose()

    async def before_edit(self) -> None:
        """Setup has the network and the registry tokens, so it must never run what the agent wrote."""
        if self._settings.sandbox.setup:
            await self._opened()

    async def run(
        self, command: str, *, env: Mapping[str, str] | None = None, writable: bool = True
    ) -> Outcome:
        box = await self._opened()
        if isinstance(box, ForgehandError):
            raise box
        outcome = await box.run(
            command, seconds=self._settings.limits.command_seconds, env=env, writable=writable
        )
        return Outcome(outcome.exit_code, mask(outcome.output), outcome.timed_out)

    def take_news(self) -> list[str]:
        """What the agent has not yet been told of the setup."""
        news, self._news = self._news, []
        return news

    async def _opened(self) -> Box | ForgehandError:
        if self._box is None:
            # An interrupted setup is not started again: by then the agent may have edited the tree.
            self._box = ForgehandError("timeout", "`sandbox.setup` did not finish in the time left.")
            try:
                box = await self._open.enter_async_context(self._opener())
            except ForgehandError as error:
                self._box = error
                self.notes.append(f"No command could be run. {error.message} {error.next_step}")
            else:
                await self._set_up(box)
                self._box = box
        return self._box

    async def _set_up(self, box: Box) -> None:
        self.notes += box.warnings
        self._news += box.warnings
        if not (commands := self._settings.sandbox.setup):
            return
        try:
            outcomes = await box.set_up(self._settings.limits.command_seconds)
        finally:
            await self._after_setup()
        if code := outcomes[-1].exit_code:
            failed = f"`{commands[len(outcomes) - 1]}` of `sandbox.setup` failed with exit code {code}."
            self.notes.append(failed)
            output = mask(outcomes[-1].output)[-_SETUP_OUTPUT_CHARACTERS:]
            self._news.append(f"{failed} Do not retry installs.\n{output}")
