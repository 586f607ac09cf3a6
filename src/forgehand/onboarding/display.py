"""The reports of `init` and `doctor` at a terminal."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text

from forgehand.onboarding.checks import Check
from forgehand.onboarding.scaffold import FORGE_NAMES, Scaffold
from forgehand.publish.terminal import Terminal
from forgehand.templating import plural

_MARKS = {
    "ok": Text("✓ ok", "green"),
    "warning": Text("! warning", "yellow"),
    "failed": Text("✗ failed", "bold red"),
    "skipped": Text("- skipped", "dim"),
}


class Display(Terminal):
    def scaffold(self, scaffold: Scaffold, created: dict[str, bool]) -> None:
        self._show(Text(f"forgehand for {FORGE_NAMES[scaffold.kind]}", "bold"), "")
        self._grid(
            (Text("  created", "green"), name) if is_new else (Text("  kept", "yellow"), f"{name}, as it was")
            for name, is_new in created.items()
        )
        self._show("", Text("Next steps", "bold"), "")
        self._grid((Text(f"  {number}.", "bold"), step) for number, step in enumerate(scaffold.steps, 1))

    def checks(self, checks: Sequence[Check]) -> None:
        self._grid(
            (_MARKS[c.status], Text(c.name, "bold"), f"{c.detail}\nFix: {c.fix}" if c.fix else c.detail)
            for c in checks
        )
        counts = Counter(check.status for check in checks)
        warnings = f", with {plural(counts['warning'], 'warning')}" if counts["warning"] else ""
        if counts["failed"]:
            self._show("", Text(f"{plural(counts['failed'], 'check')} failed{warnings}.", "bold red"))
        else:
            self._show("", Text(f"Ready{warnings}.", "bold green"))

    def _grid(self, rows: Iterable[tuple[*tuple[Text, ...], str]]) -> None:
        """The last cell of a row is Markdown, and wraps within its column."""
        table = Table.grid(padding=(0, 2))
        for row in rows:
            table.add_row(*row[:-1], self._prose(row[-1]))
        for column in table.columns:
            column.no_wrap, column.overflow = column is not table.columns[-1], "fold"
        with self.console.capture() as rendered:
            self._show(table)
        self.console.file.write("".join(f"{line.rstrip()}\n" for line in rendered.get().splitlines()))
