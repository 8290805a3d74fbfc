"""Waits: tenacity retries over the watch cache, woken by its events."""

import contextlib
import contextvars
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import tenacity

from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache, Change
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.violations import Facts, Observation, Violated, Violation, merged_facts

__tracebackhide__ = True
POLL_SECONDS = 0.25
VIOLATIONS_SHOWN = 12
MOST_OF_THE_WAIT = 0.8
"""A state that lasts for this share of a wait is why it failed, even if the state changes at the last moment."""


@dataclass(frozen=True)
class Seen:
    """One look at the cluster. `final` says that waiting longer cannot help."""

    holds: bool
    state: str = ""
    final: bool = False
    part: "Condition | None" = None  # the part that does not hold, if several conditions must
    facts: Facts = field(default_factory=dict)
    observation: Observation | None = None  # what the rule was applied to, if the condition is a rule


@dataclass(frozen=True)
class Condition:
    """Something that is expected of the cluster. `look` reads the cache or, where `polls` is set, anything else."""

    expectation: str
    cache: Cache
    look: Callable[[], Seen]
    polls: bool = False
    rule: str = "condition"
    subjects: tuple[str, ...] = ()

    def named(self, rule: str, *subjects: str) -> "Condition":
        """Returns a copy whose violation has this rule and these subjects."""
        return replace(self, rule=rule, subjects=subjects)

    def failure(self, seen: Seen, message: str) -> Violated:
        broken = self if seen.part is None else seen.part
        violation = Violation(broken.rule, broken.subjects, message, seen.facts)
        for first in seen.observation.violations()[:1] if seen.observation else ():
            violation = replace(violation, rule=first.rule, subjects=first.subjects)
        return Violated(violation, observation=seen.observation)

    def locked(self) -> contextlib.AbstractContextManager[object]:
        """Keeps the cache from changing during a look. A polled condition may be slow, so it takes no lock."""
        return contextlib.nullcontext() if self.polls else self.cache.changed

    def __bool__(self) -> bool:
        with self.locked():
            return self.look().holds

    def __and__(self, other: "Condition") -> "Condition":
        def look() -> Seen:
            for part in (self, other):
                if not (seen := part.look()).holds:
                    return replace(seen, part=part) if seen.part is None else seen
            return seen

        return self._with(other, "and", look)

    def __or__(self, other: "Condition") -> "Condition":
        def look() -> Seen:
            first, second = self.look(), other.look()
            state = "\n".join(dict.fromkeys([first.state, second.state]))
            final = first.final and second.final
            return Seen(first.holds or second.holds, state, final, facts=first.facts | second.facts)

        return self._with(other, "or", look)

    def __invert__(self) -> "Condition":
        def look() -> Seen:
            seen = self.look()
            return Seen(not seen.holds, seen.state or "it is true", facts=seen.facts)

        return replace(self, expectation=f"it is not true that {self.expectation}", look=look, rule=f"not {self.rule}")

    def __repr__(self) -> str:
        return f"<{self.expectation}; seen: {self.look().state}>"

    def _with(self, other: "Condition", word: str, look: Callable[[], Seen]) -> "Condition":
        rule = f" {word} ".join(dict.fromkeys([self.rule, other.rule]))
        both = Condition(f"{self.expectation}, {word} {other.expectation}", self.cache, look, self.polls or other.polls)
        return both.named(rule, *dict.fromkeys(self.subjects + other.subjects))


def no_errors(expectation: str, cache: Cache, errors: Callable[[], Sequence[str]], *, polls: bool = False) -> Condition:
    """Holds while a function finds nothing wrong."""

    def look() -> Seen:
        found = errors()
        return Seen(not found, "\n".join(found), facts=merged_facts(found))

    return Condition(expectation, cache, look, polls)


def no_violations(
    expectation: str, cache: Cache, observe: Callable[[], Iterable[Observation]], *, polls: bool = False
) -> Condition:
    """Holds while no observation breaks its rule. If the wait fails, the history gets the one that did."""

    def look() -> Seen:
        for observation in observe():
            if found := observation.violations()[:VIOLATIONS_SHOWN]:
                state = "\n".join(violation.message for violation in found)
                return Seen(False, state, facts=merged_facts(found), observation=observation)
        return Seen(True)

    return Condition(expectation, cache, look, polls)


def polled(expectation: str, cache: Cache, holds: Callable[[], object]) -> Condition:
    return Condition(expectation, cache, lambda: Seen(bool(value := holds()), f"it gives {value!r}"), polls=True)


@dataclass
class Observer:
    """How a running case follows its waits. `abort` gives a reason to stop any wait, such as a broken invariant."""

    step: Callable[[str], contextlib.AbstractContextManager[object]] = field(default=lambda _: contextlib.nullcontext())
    abort: Callable[[], None] = field(default=lambda: None)
    cache: Cache | None = None
    matching_known_defect: Callable[[Violation], str] = field(default=lambda _: "")
    """Returns the known defect, if any, that explains why a wait will end in this violation."""


_NOBODY = Observer()
_observer = contextvars.ContextVar("observer", default=_NOBODY)
"""A check calls `eventually` as a plain function, so the running case must reach it through the context."""


@contextlib.contextmanager
def observed(observer: Observer) -> Iterator[None]:
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def step(title: str) -> contextlib.AbstractContextManager[object]:
    return _observer.get().step(title)


def _as_condition(given: Condition | Callable[[], object]) -> Condition:
    if isinstance(given, Condition):
        return given
    if not callable(given) or (cache := _observer.get().cache) is None:
        raise BadInput(f"a wait takes a condition or, in a check's body, a function; it was given {given!r}")
    return polled((given.__doc__ or "the check's function gives a true value").rstrip("."), cache, given)


def eventually(condition: Condition | Callable[[], object], within: float | None = None) -> None:
    """Waits until the condition holds. Fails with the last state when time is up, or once it never can hold."""
    condition = _as_condition(condition)
    seconds = condition.cache.limits.react if within is None else within
    cache, start, revision = condition.cache, time.monotonic(), 0
    last, since, defect = Seen(False), start, ""
    stuck: Seen | None = None

    def failure(seen: Seen, when: str) -> Violated:
        return condition.failure(seen, f"Expected: {condition.expectation}. It {when}.\n{_shown(seen, start)}")

    def look() -> Seen:
        nonlocal revision, last, since, defect, stuck
        _observer.get().abort()
        with condition.locked():
            revision, seen = cache.revision, condition.look()
        if seen.state != last.state:
            if last.state and time.monotonic() - since > seconds * MOST_OF_THE_WAIT:
                stuck = last
            last, since = seen, time.monotonic()
        elif not seen.holds and not seen.final and time.monotonic() - since > cache.limits.known_defect:
            defect = _observer.get().matching_known_defect(failure(seen, "did not happen").violation)
        return seen

    def until_next_event(at_most: float) -> None:
        if condition.polls:
            time.sleep(at_most)
            return
        with cache.changed:
            cache.changed.wait_for(lambda: cache.revision != revision, at_most)

    with step(f"eventually {condition.expectation}"):
        seen: Seen = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda seen: not (seen.holds or seen.final or defect)),
            stop=tenacity.stop_after_delay(seconds),
            wait=tenacity.wait_exponential(POLL_SECONDS / 8, max=POLL_SECONDS),
            sleep=until_next_event,
            retry_error_callback=lambda attempt: attempt.outcome and attempt.outcome.result(),
        )(look)
        if not seen.holds:
            when = "can no longer happen" if seen.final else f"did not happen within {seconds:g} s"
            if defect:
                when = f"did not happen. Stopped early: matches known defect {defect}"
            elif stuck and not seen.final:
                seen = replace(stuck, state=f"{seen.state}\nFor most of the wait: {stuck.state}")
            raise failure(seen, when)


def await_cached(cache: Cache, obj: Obj | None, cached: Callable[[], Obj | None]) -> None:
    """Waits until `cached` returns this version of the object, or a later one."""

    def look() -> Seen:
        seen, wanted = (int(objects.dig(item, "metadata", "resourceVersion", default=0)) for item in (cached(), obj))
        return Seen(seen >= wanted, "the watch is behind")

    eventually(Condition("the watch shows the change", cache, look))


def consistently(
    condition: Condition | Callable[[], object],
    *,
    windows: float = 1,
    seconds: float | None = None,
    until: Condition | None = None,
) -> None:
    """Fails if the condition is broken now, or after any event in the window. `seconds` or `until` sets its end."""
    condition = _as_condition(condition)
    window = condition.cache.limits.hold * windows if seconds is None else seconds
    cache, start = condition.cache, time.monotonic()
    outcomes: list[Seen | Exception] = []

    def has_ended() -> Seen:
        if condition.polls:
            judge()
        return until.look() if until is not None and not outcomes else Seen(True)

    def judge(_: Change | None = None) -> None:
        try:
            if not outcomes and not (seen := condition.look()).holds:
                outcomes.append(seen)
        except Exception as error:  # raised below, in the waiting thread
            outcomes.append(error)

    def judge_locked() -> None:
        with condition.locked():
            judge()

    with step(f"consistently {condition.expectation}"):
        if until is not None:
            with contextlib.nullcontext() if condition.polls else cache.listening(judge):
                judge_locked()
                eventually(replace(until, look=has_ended, polls=until.polls or condition.polls), seconds)
                judge_locked()
        elif condition.polls:
            while not outcomes and time.monotonic() - start < window:
                judge()
                time.sleep(POLL_SECONDS)
        else:
            with cache.changed:
                judge()
                with cache.listening(judge):
                    cache.changed.wait_for(lambda: outcomes, window)
                judge()
        _observer.get().abort()
        if outcomes and isinstance(outcomes[0], Exception):
            raise outcomes[0]
        if outcomes and isinstance(outcomes[0], Seen):
            span = f"{window:g} s" if until is None else f"the time until {until.expectation}"
            message = f"Expected for {span}: {condition.expectation}.\n{_shown(outcomes[0], start)}"
            raise condition.failure(outcomes[0], message)


def _shown(seen: Seen, start: float) -> str:
    return f"Seen after {time.monotonic() - start:.1f} s: " + seen.state.replace("\n", "\n  ")
