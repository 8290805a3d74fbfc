"""Lays out tables and lists for a terminal. Text is never read as rich markup, and rich loads only when used."""

import io
import textwrap
from collections.abc import Iterable, Sequence

Cell = str | tuple[str, str]
"""Plain text, or text and its rich style."""

# In ASCII, which every locale and CI log can show.
_RULE_UNDER_HEADINGS = "    \n" * 2 + " -- \n" + "    \n" * 5


class Screen:
    def __init__(self, width: int, colour: bool) -> None:
        from rich.console import Console

        self.width = max(width, 40)
        self._output = io.StringIO()
        self._console = Console(
            file=self._output,
            width=self.width,
            height=25,  # Without a height, rich ignores the width under TERM=dumb.
            force_terminal=colour,
            color_system="standard" if colour else None,
            no_color=not colour,
        )

    def line(self, text: str = "", style: str = "") -> None:
        from rich.text import Text

        self._console.print(Text(text, style))

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[Cell]], prose: bool = False) -> None:
        """With `prose`, the last column is the first to be narrowed."""
        from rich.box import Box
        from rich.table import Table
        from rich.text import Text

        table = Table(
            box=Box(_RULE_UNDER_HEADINGS, ascii=True),
            show_edge=False,
            pad_edge=False,
            padding=(0, int(self.width >= 90 or prose), 0, 0),
            expand=prose,
        )
        for heading in headings:
            table.add_column(Text(heading), overflow="fold")
        table.columns[0].no_wrap = not prose
        if prose:
            table.columns[-1].ratio = 1
            table.columns[-1].width = 12
        for row in rows:
            table.add_row(*(Text.assemble(cell) for cell in row))
        self._console.print(table)

    def section(self, title: str, items: Sequence[str], style: str = "bold") -> None:
        """Prints a list with a title, unless the list is empty."""
        if not items:
            return
        self.line()
        self.line(title, style)
        for item in items:
            self.line("\n".join(self.wrapped(item)))

    def wrapped(self, item: str) -> list[str]:
        """Returns the indented lines of one list item."""
        return [
            part
            for number, line in enumerate(item.splitlines())
            for part in textwrap.wrap(
                line,
                self.width,
                initial_indent="    " if number else "  ",
                subsequent_indent="    ",
                break_on_hyphens=False,
            )
        ]

    @property
    def height(self) -> int:
        return len(self.text().splitlines())

    def text(self) -> str:
        return "\n".join(line.rstrip() for line in self._output.getvalue().splitlines())
