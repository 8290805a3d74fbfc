"""Lays out tables and lists to fit a terminal. Text is never read as rich markup, and rich loads only when used."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gpu_conformance.report.summary import Section

Cell = str | tuple[str, str]
"""Plain text, or text and its rich style."""

# In ASCII, which every locale and CI log can show.
_RULE_UNDER_HEADINGS = "    \n" * 2 + " -- \n" + "    \n" * 5
SCREEN_LINES = 36
"""Together with pytest's heading, the report's path and the closing lines, the summary has 40 lines."""
_MAX_ITEMS = 8
_STYLES = {"good": "bold green", "bad": "bold red", "known": "bold yellow", "quiet": "bold"}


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

    def sections(self, sections: Iterable[Section]) -> None:
        for section in sections:
            if section.items:
                self.line()
                self.line(section.title, _STYLES[section.tone])
            for item in section.items:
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


def fitted(sections: Sequence[Section], screen: Screen, lines: int) -> tuple[list[Section], str]:
    """Returns the shortened sections, and a line that names those left out. Earlier sections get room first."""
    shown: dict[str, list[int]] = {section.title: [] for section in sections}

    def result() -> tuple[list[Section], str]:
        kept = [_cut(section, shown[section.title]) for section in sections if shown[section.title]]
        rest = [f"{section.title.lower()} ({len(section.items)})" for section in sections if not shown[section.title]]
        return kept, f"Also on the page: {', '.join(rest)}" if rest else ""

    def fits() -> bool:
        kept, rest = result()
        items = sum(len(screen.wrapped(item)) for section in kept for item in section.items)
        return 2 * len(kept) + items + len(screen.wrapped(rest)) + bool(rest) <= lines

    # Urgent sections get three items before the others get one. Then all share the remaining lines.
    for is_urgent, most in ((True, 1), (True, 3), (False, 1), (True, _MAX_ITEMS), (False, _MAX_ITEMS)):
        for section in [section for section in sections if section.is_urgent == is_urgent]:
            own = shown[section.title]
            order = list(dict.fromkeys([0, *section.preferred, *range(min(len(section.items), most))]))
            for index in [index for index in order[:most] if index not in own]:
                own.append(index)
                if not fits():
                    own.pop()
                    break
    return result()


def _cut(section: Section, indexes: Sequence[int]) -> Section:
    more = len(section.items) - len(indexes)
    closing = [f"and {more} more, on the page"] if more else []
    return replace(section, items=[*(section.items[index] for index in sorted(indexes)), *closing])
