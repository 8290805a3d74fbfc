"""Lays out summaries to fit a terminal. Text is never read as rich markup, and rich loads only when used."""

import io
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from gpu_conformance.model.results import Case, Run
from gpu_conformance.profiles import EXPLORE
from gpu_conformance.report import summary as parts
from gpu_conformance.report.measurements import plots, size
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import component_results
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import sign_off_of
from gpu_conformance.report.summary import Section

Cell = str | tuple[str, str]
"""Plain text, or text and its rich style."""
# In ASCII, which every locale and CI log can show.
_RULE_UNDER_HEADINGS = "    \n" * 2 + " -- \n" + "    \n" * 5
SCREEN_LINES = 36
"""Together with pytest's heading, the report's path and the closing lines, the summary has 40 lines."""
_MAX_ITEMS = 8
_TITLE_STYLES = {"good": "bold green", "bad": "bold red", "known": "bold yellow", "quiet": "bold"}
_CELL_STYLES = {"good": "green", "bad": "bold red", "known": "yellow", "quiet": ""}
_MAX_PROFILES, _MAX_COMPONENTS = 8, 6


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

        box, gap = Box(_RULE_UNDER_HEADINGS, ascii=True), int(self.width >= 90 or prose)
        table = Table(box=box, show_edge=False, pad_edge=False, padding=(0, gap, 0, 0), expand=prose)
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
                self.line(section.title, _TITLE_STYLES[section.tone])
            for item in section.items:
                self.line("\n".join(self.wrapped(item)))

    def wrapped(self, item: str) -> list[str]:
        lines: list[str] = []
        for number, line in enumerate(item.splitlines()):
            indent = "    " if number else "  "
            lines += textwrap.TextWrapper(self.width, indent, "    ", break_on_hyphens=False).wrap(line)
        return lines

    @property
    def height(self) -> int:
        return len(self.text().splitlines())

    def text(self) -> str:
        return "\n".join(line.rstrip() for line in self._output.getvalue().splitlines())


def show(render: Callable[[int, bool], str]) -> None:
    """Prints the text that `render` makes for the terminal's width and colour, whatever the encoding."""
    text = render(shutil.get_terminal_size((120, 24)).columns, sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))


def fitted(sections: Sequence[Section], screen: Screen, lines: int) -> tuple[list[Section], str]:
    """Returns the shortened sections, and a line that names those left out. Earlier sections get room first."""
    shown: dict[str, list[int]] = {section.title: [] for section in sections}

    def result() -> tuple[list[Section], str]:
        kept = []
        for section in [section for section in sections if shown[section.title]]:
            items = [section.items[index] for index in sorted(shown[section.title])]
            more = len(section.items) - len(items)
            kept.append(replace(section, items=[*items, f"and {more} more, on the page"] if more else items))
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


def summary(run: Run, width: int, colour: bool) -> str:
    """Returns the summary that ends a run, without a final line break. It fits one screen."""
    run = scrubbed(run)
    screen, table, below_table = (Screen(width, colour) for _ in range(3))
    verdict = verdict_of(run)
    colour_of_verdict = "bold green" if verdict.has_passed else "bold red"
    if signed := sign_off_of(run):
        screen.line(signed.headline(has_passed=verdict.has_passed), colour_of_verdict)
        screen.line(signed.identity)
    screen.line(parts.headline(run, verdict), colour_of_verdict)
    if run.plan.left_out:
        screen.line(parts.gate_line(run))
    _print_table(table, run)
    sections = parts.sections(run, verdict)
    # The explorer's measurements are left out, because a note sums them up.
    if measured := [_figures(case) for case in run.cases if case.measurements and case.profile != EXPLORE]:
        sections.insert(sum(section.is_urgent for section in sections), Section("Measured", measured, "quiet"))
    kept, rest = fitted(sections, screen, SCREEN_LINES - screen.height - table.height)
    screen.sections(section for section in kept if section.is_urgent)
    below_table.sections(section for section in kept if not section.is_urgent)
    if rest:
        below_table.line(f"\n{rest}")
    return "\n".join(filter(None, (screen.text(), table.text(), below_table.text())))


def _print_table(screen: Screen, run: Run) -> None:
    """Prints the table of profiles or, if that would fill the screen, one row for each component."""
    table, where = parts.table(run), f"{run.target}\n{run.gpus} GPUs"
    if not table.components or not table.rows:
        return
    screen.line()
    versions = {name: info.version for name, info in run.components.items()}
    if len(table.rows) <= _MAX_PROFILES and len(table.components) <= _MAX_COMPONENTS:
        headings = [f"{name}\n{versions.get(name, '')}" for name in table.components]
        cells: list[list[Cell]] = [
            [profile, *((cell.text, _CELL_STYLES[cell.tone]) for cell in row)] for profile, row in table.rows.items()
        ]
        screen.table([where, *headings], cells)
        if table.legend:
            screen.line(f"({'; '.join(table.legend)})")
        return
    rows: list[list[Cell]] = []
    for result in component_results(run):
        if result.name in table.components:
            new = result.count("failed") - result.known
            passed, known, skipped = map(str, (result.count("passed"), result.known, result.count("skipped")))
            failed = (str(new), _CELL_STYLES["bad"] if new else "")
            rows.append([f"{result.name} {result.info.version}", result.verdict, passed, failed, known, skipped])
    screen.table([where.replace("\n", ", "), "verdict", "passed", "failed", "known defects", "skipped"], rows)


def _figures(case: Case) -> str:
    lines = [f"{plot.measure.title}: {plot.measure.show(plot.readings[0].new)}" for plot in plots([(None, case)])]
    return "\n".join([f"{case.name} {size(case)}".strip(), *lines])
