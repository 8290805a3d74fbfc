"""`eventually` and `consistently` over a real watch."""

import itertools
import threading
import time
from dataclasses import replace

import pytest

from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import CONFIG_MAP
from gpu_conformance.kube.waits import Condition, Observer, Seen, consistently, eventually, observed
from gpu_conformance.model.violations import Violated

LONG = 60
"""A wait that behaves ends well before this, and one that does not fails with another message."""


@pytest.fixture
def light_is(bare_cluster, namespace):
    def condition(colour):
        def look():
            value = objects.dig(bare_cluster.cache.get(CONFIG_MAP, "light", namespace), "data", "value")
            return Seen(value == colour, f"the light is {value}", final=value == "broken")

        return Condition(f"the light is {colour}", bare_cluster.cache, look)

    return condition


def after_first_look(condition, action):
    """The same condition. Its first look starts the action in another thread."""
    thread = threading.Thread(target=action)

    def look():
        if thread.ident is None:
            thread.start()
        return condition.look()

    return replace(condition, look=look)


def test_eventually_returns_once_the_condition_holds(put, light_is):
    put("light", "red")

    eventually(after_first_look(light_is("green"), lambda: put("light", "green")), LONG)

    assert light_is("green")


def test_eventually_shows_the_last_state(put, light_is):
    put("light", "red")
    put("light", "amber")
    eventually(light_is("amber"))

    with pytest.raises(Violated, match=r"(?s)Expected: the light is green.*within 0.2 s.*the light is amber"):
        eventually(light_is("green"), 0.2)


def test_a_change_at_the_last_moment_does_not_hide_why_the_wait_failed(bare_cluster):
    looks = itertools.count()

    def look():
        if next(looks) == 0:
            return Seen(False, "the pod is unbound", facts={"reason": "no room"})
        time.sleep(0.5)
        return Seen(False, "the pod is starting", facts={"reason": ""})

    with pytest.raises(Violated, match="the pod is unbound") as failure:
        eventually(Condition("the pod runs", bare_cluster.cache, look), 0.5)

    assert failure.value.violation.facts == {"reason": "no room"}


def test_eventually_gives_up_on_a_final_state(put, light_is):
    with pytest.raises(Violated, match=r"(?s)can no longer happen.*the light is broken"):
        eventually(after_first_look(light_is("green"), lambda: put("light", "broken")), LONG)


@pytest.fixture
def with_known_defect(bare_cluster, monkeypatch):
    """One that keeps the light red."""
    monkeypatch.setattr(bare_cluster.cache, "limits", replace(bare_cluster.limits, known_defect=0.3))
    with observed(Observer(matching_known_defect=lambda violation: "STUCK" if "is red" in violation.message else "")):
        yield


@pytest.mark.usefixtures("with_known_defect")
@pytest.mark.parametrize(
    ("colour", "seconds", "ending"), [("red", LONG, "matches known defect STUCK"), ("amber", 1, "within 1 s")]
)
def test_eventually_ends_early_only_in_the_state_that_a_known_defect_explains(put, light_is, colour, seconds, ending):
    put("light", colour)
    eventually(light_is(colour))

    with pytest.raises(Violated, match=ending):
        eventually(light_is("green"), seconds)


@pytest.mark.usefixtures("with_known_defect")
def test_a_known_defect_ends_no_wait_whose_state_still_changes(bare_cluster):
    looks = itertools.count()
    changing = Condition("it is green", bare_cluster.cache, lambda: Seen(False, f"it is red {next(looks)}"), polls=True)

    with pytest.raises(Violated, match="within 1 s"):
        eventually(changing, 1)


@pytest.mark.parametrize("wait", [eventually, consistently])
def test_error_in_a_look_is_not_retried(bare_cluster, wait):
    looks = []

    def look():
        looks.append(1)
        raise KeyError("typo")

    with pytest.raises(KeyError):
        wait(Condition("anything", bare_cluster.cache, look))
    assert len(looks) == 1


def test_consistently_passes_while_the_condition_holds(put, light_is):
    put("light", "green")
    eventually(light_is("green"))

    consistently(after_first_look(light_is("green"), lambda: put("other", "red")))

    assert light_is("green")


def test_consistently_sees_a_state_that_lasts_for_one_event(put, light_is):
    put("light", "green")
    eventually(light_is("green"))
    green = light_is("green")
    flickers = iter([("red", "green")])

    def look():
        # A look holds the cache still, so both events are waiting when it ends: no sample falls between them.
        for colour in next(flickers, ()):
            put("light", colour)
        return green.look()

    with pytest.raises(Violated, match="the light is red"):
        consistently(replace(green, look=look), windows=LONG)


@pytest.mark.parametrize("polls", [False, True])
def test_consistently_watches_until_it_is_told_and_no_longer(bare_cluster, put, light_is, polls):
    put("light", "green")
    eventually(light_is("green"))
    looks = []
    third_look = Condition("it is the third look", bare_cluster.cache, lambda: Seen(looks.append(1) or len(looks) > 2))

    consistently(replace(light_is("green"), polls=polls), windows=10 * LONG, until=replace(third_look, polls=True))

    assert len(looks) == 3


def test_consistently_until_fails_on_a_flicker_and_on_an_end_that_never_comes(bare_cluster, put, light_is):
    put("light", "green")
    eventually(light_is("green"))
    never = Condition("a cycle ends", bare_cluster.cache, lambda: Seen(False, "none has"), polls=True)

    with pytest.raises(Violated, match=r"(?s)a cycle ends.*can no longer happen"):
        consistently(light_is("green"), until=replace(never, look=lambda: Seen(False, "it is down", final=True)))
    with pytest.raises(Violated, match=r"(?s)for the time until a cycle ends.*the light is red"):
        flicker = after_first_look(never, lambda: [put("light", colour) for colour in ("red", "green")])
        consistently(light_is("green"), until=flicker)


def test_a_violation_names_the_part_of_a_condition_that_is_broken(put, light_is):
    put("light", "green")
    green, red = light_is("green").named("is_green", "a"), light_is("red").named("is_red", "b")
    eventually(green)

    def violation(condition):
        with pytest.raises(Violated) as failure:
            consistently(condition)
        return failure.value.violation.rule, failure.value.violation.subjects

    assert violation(green & (green & red)) == ("is_red", ("b",))
    assert violation(~green | red) == ("not is_green or is_red", ("a", "b"))


def test_a_function_is_a_condition_inside_a_case(bare_cluster):
    answers = iter([0, 0, 1])

    with observed(Observer(cache=bare_cluster.cache)):
        eventually(lambda: next(answers))
        with pytest.raises(Violated, match=r"(?s)Expected for 90 s: .*it gives \[\]"):
            consistently(lambda: [], seconds=90)
        with pytest.raises(BadInput, match="it was given True"):
            eventually(True)

    assert list(answers) == []
