"""One run: a tab for each section, with its entries above and the chosen one in full below."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Footer, OptionList, Static

from forgehand.result import Result
from forgehand.tui.searching import Rows, SearchBox, Searching
from forgehand.tui.sections import Entry, line, sections


class RunScreen(Searching):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "turn(-1)", show=False),
        Binding("right,l", "turn(1)", "Tab", key_display="←→"),
        Binding("space", "scroll_text(1)", "Scroll", key_display="space/b"),
        Binding("b", "scroll_text(-1)", show=False),
        Binding("f", "filter", "Problems"),
        Binding("escape", "back", "Back"),
    ]

    def __init__(self, result: Result) -> None:
        super().__init__()
        self._result = result
        self._sections = sections(result)
        self._names = list(self._sections)
        self._tab = self._names[0]
        self._only_problems = False
        self._shown: list[Entry] = []

    def compose(self) -> ComposeResult:
        yield Static(
            Text.assemble(line(self._result.mode, "bold"), "  ", line(self._result.target)), id="title"
        )
        yield Static(id="tabs")
        yield Rows()
        with VerticalScroll(can_focus=False):
            yield Static(id="detail")
        yield SearchBox(placeholder="Words in this run", compact=True)
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._fill()

    def on_input_changed(self) -> None:
        self._fill()

    def action_turn(self, step: int) -> None:
        self._tab = self._names[(self._names.index(self._tab) + step) % len(self._names)]
        self._fill()

    def action_filter(self) -> None:
        self._only_problems = not self._only_problems
        self._fill()

    def action_scroll_text(self, direction: int) -> None:
        pane = self.query_one(VerticalScroll)
        pane.scroll_relative(y=direction * (pane.size.height - 1), animate=False)

    def action_back(self) -> None:
        if self.search:
            self.action_clear_search()
        else:
            self.dismiss()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        event.stop()
        self._show()

    def _matching(self, name: str) -> list[Entry]:
        words = self.search.casefold().split()
        return [
            entry
            for entry in self._sections[name]
            if (entry.is_problem or not self._only_problems) and all(map(entry.mentions, words))
        ]

    def _fill(self) -> None:
        self._shown = self._matching(self._tab)
        counts = ["", *(f"{len(self._matching(name)):,} " for name in self._names[1:])]
        tabs = [
            Text(f" {name} {count}", "bold reverse" if name == self._tab else "")
            for name, count in zip(self._names, counts, strict=True)
        ]
        narrowed = [Text("only problems", "bold yellow")] * self._only_problems
        self.query_one("#tabs", Static).update(Text(" ").join([*tabs, *narrowed]))
        rows = self.query_one(Rows)
        rows.set_options(entry.label for entry in self._shown)
        rows.highlighted = 0 if self._shown else None
        self._show()

    def _show(self) -> None:
        index = self.query_one(Rows).highlighted
        detail = Text("Nothing matches.", "dim") if index is None else self._shown[index].detail()
        self.query_one("#detail", Static).update(detail)
        self.query_one(VerticalScroll).scroll_home(animate=False)
