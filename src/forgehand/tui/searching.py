"""What both screens share: a list that `/` searches."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Input, OptionList


class Rows(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
    ]

    def action_cursor_up(self) -> None:
        if self.highlighted:  # No wrapping round, as the end of a lazy list is not its real end.
            super().action_cursor_up()

    def action_cursor_down(self) -> None:
        if self.highlighted != self.option_count - 1:
            super().action_cursor_down()


class SearchBox(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Keep"),
        Binding("escape", "screen.clear_search", "Clear"),
    ]


class Searching(Screen[None]):
    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("slash", "search", "Search", key_display="/")]

    @property
    def search(self) -> str:
        return self.query_one(SearchBox).value

    def action_search(self) -> None:
        box = self.query_one(SearchBox)
        box.display = True
        box.focus()

    def action_clear_search(self) -> None:
        self.query_one(SearchBox).clear()
        self.on_input_submitted()

    def on_input_submitted(self) -> None:
        self.query_one(SearchBox).display = bool(self.search)
        self.query_one(Rows).focus()
