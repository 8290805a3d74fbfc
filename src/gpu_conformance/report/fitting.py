"""Fits a summary's lists into one screen, by leaving out whole items."""

from collections.abc import Sequence
from dataclasses import replace

from gpu_conformance.report.console import Screen
from gpu_conformance.report.summary import Section

SCREEN_LINES = 36
"""With pytest's heading, the path of the report and the closing lines, that makes 40."""
_ITEMS_AT_MOST = 8
_STYLES = {"good": "bold green", "bad": "bold red", "known": "bold yellow", "quiet": "bold"}


def fitted(sections: Sequence[Section], screen: Screen, lines: int) -> tuple[list[Section], str]:
    """Earlier sections come first. Also returns a line that names the sections for which there was no room."""
    shown: dict[str, list[int]] = {section.title: [] for section in sections}

    def result() -> tuple[list[Section], str]:
        kept = [_cut(section, shown[section.title]) for section in sections if shown[section.title]]
        rest = [f"{each.title.lower()} ({len(each.items)})" for each in sections if not shown[each.title]]
        return kept, f"Also on the page: {', '.join(rest)}" if rest else ""

    def fits() -> bool:
        kept, rest = result()
        items = sum(len(screen.wrapped(item)) for section in kept for item in section.items)
        return 2 * len(kept) + items + len(screen.wrapped(rest)) + bool(rest) <= lines

    # What is urgent gets three items before the other sections get one, and then all share what is left.
    for is_urgent, most in ((True, 1), (True, 3), (False, 1), (True, _ITEMS_AT_MOST), (False, _ITEMS_AT_MOST)):
        for section in [each for each in sections if each.is_urgent == is_urgent]:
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
