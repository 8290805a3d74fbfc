"""Cuts a failing episode down, for as long as it still fails in the same way."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from gpu_conformance.errors import BadInput
from gpu_conformance.explore.episode import REST, USUAL, WAITS, Episode, Layout, OnQueue, OnWork, Step, Submit, verb

Attempt = Callable[[Episode], Episode | None]
"""Plays an episode on clean state. If it fails in the same way, gives the steps that were taken until then."""


def shrink(episode: Episode, attempt: Attempt, subjects: frozenset[str]) -> Iterator[Episode]:
    """Gives each smaller episode as it is found. `subjects` are the symbols of the work that broke the rule."""
    tried = {repr(episode)}
    while True:
        for candidate in _candidates(episode, subjects):
            if repr(candidate) not in tried:
                tried.add(repr(candidate))
                if smaller := attempt(candidate):
                    yield (episode := smaller)
                    break
        else:
            return


def _candidates(episode: Episode, subjects: frozenset[str]) -> Iterator[Episode]:
    """The boldest first."""
    steps = episode.steps

    def keeping(is_kept: Callable[[int, Step], object]) -> Episode:
        kept = [step for at, step in enumerate(steps) if is_kept(at, step)]
        kept = [
            step for step, before in zip(kept, [REST, *kept], strict=False) if not _waits(step) or not _waits(before)
        ]
        return replace(episode, steps=tuple(kept[:-1] if kept and _waits(kept[-1]) else kept))

    names = list(dict.fromkeys(filter(None, map(_work_of, steps))))
    others = [name for name in names if name not in subjects]
    for name in sorted(subjects) or names[::-1]:
        yield keeping(lambda _, step: isinstance(step, Submit) and step.name == name)  # noqa: B023
    yield keeping(lambda _, step: _work_of(step) in subjects or _waits(step))
    # An episode that passes is quick, and one that fails may need a restart, so many small ones come first.
    verbs = dict.fromkeys(verb(step) for step in steps if not _work_of(step) and not _waits(step))
    for kept in [{*subjects, each} for each in (*verbs, *others[::-1])]:
        yield keeping(lambda _, step: (_work_of(step) or verb(step)) in kept or _waits(step))  # noqa: B023
    yield keeping(lambda _, step: _work_of(step) or _waits(step))
    for size in _halvings(len(others)):
        for dropped in [others[at : at + size] for at in range(0, len(others), size)]:
            yield keeping(lambda _, step: _work_of(step) not in dropped)  # noqa: B023
    yield keeping(lambda _, step: not _waits(step))
    for size in _halvings(len(steps) // 2):
        for start in range(0, len(steps), size):
            yield keeping(lambda at, _: not start <= at < start + size)  # noqa: B023
    yield from (replace(episode, layout=each) for each in _smaller(episode))
    for at, step in enumerate(steps):
        for plainer in _plainer(step) if isinstance(step, Submit) else ():
            yield replace(episode, steps=(*steps[:at], plainer, *steps[at + 1 :]))


def _halvings(size: int) -> Iterator[int]:
    while size:
        yield size
        size //= 2


def _waits(step: Step) -> bool:
    return step in WAITS


def _work_of(step: Step) -> str:
    return step.name if isinstance(step, Submit | OnWork) else ""


def _plainer(step: Submit) -> Iterator[Submit]:
    yield Submit(step.name, queue=step.queue)
    for names in [*([name] for name in step.traits), ["gang", "minimum", "same_domain"]]:
        try:
            yield replace(step, work=replace(step.work, **{name: getattr(USUAL, name) for name in names}))
        except BadInput:  # such as a minimum with no gang
            continue
    yield from (replace(step, **{name: getattr(Submit, name)}) for name in step.options)


def _smaller(episode: Episode) -> Iterator[Layout]:
    layout = episode.layout
    used = {
        step.queue if isinstance(step, Submit) else step.name
        for step in episode.steps
        if isinstance(step, Submit | OnQueue)
    }
    spare = sorted(layout.ingredients - ({"racks"} if "same_domain" in episode.ingredients else set()))
    yield functools.reduce(Layout.without, spare, layout)
    yield from map(layout.without, spare)
    yield replace(
        layout,
        queues=tuple(each for each in layout.queues if each.name in used or each.parent or each not in layout.leaves),
    )
    if len(layout.cards) > 1:
        yield replace(layout, cards=layout.cards[:-1], racks=layout.racks[:-1])
