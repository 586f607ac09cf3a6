from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from forgehand.runs.store import Store
from forgehand.tui.runs import RunsScreen


class Workspace(App[None]):
    CSS_PATH = "workspace.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store

    def get_default_screen(self) -> RunsScreen:
        return RunsScreen(self._store)
