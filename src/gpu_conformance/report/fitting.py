"""Fits a summary's lists into one screen, by leaving out whole items."""

from collections.abc import Sequence
from dataclasses import replace

from gpu_conformance.report.console import Screen
from gpu_conformance.report.summary import Section

SCREEN_LINES = 36
"""Together with pytest's heading, the report's path and the closing lines, the summary has 40 lines."""
_MAX_ITEMS = 8
_STYLES = {"good": "bold green", "bad": "bold red", "known": "bold yellow", "quiet": "bold"}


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


def print_sections(screen: Screen, sections: Sequence[Section]) -> None:
    for section in sections:
        screen.section(section.title, section.items, _STYLES[section.tone])


def _cut(section: Section, indexes: Sequence[int]) -> Section:
    more = len(section.items) - len(indexes)
    closing = [f"and {more} more, on the page"] if more else []
    return replace(section, items=[*(section.items[index] for index in sorted(indexes)), *closing])
