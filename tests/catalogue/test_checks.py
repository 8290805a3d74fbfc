"""The checks that ship, and what the marker accepts."""

import ast
import re
from collections import Counter

import pytest

from gpu_conformance import Ability, Feature
from gpu_conformance.adapter.registry import adapters, known_defects
from gpu_conformance.checks import SUITES, catalogue, declare
from gpu_conformance.cli.main import main
from gpu_conformance.errors import BadInput
from gpu_conformance.layout import DATA
from gpu_conformance.profiles import PROFILES

GROUPS = ("conformance", "components", "regressions")
FILES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in sorted(SUITES.rglob("*.py"))}


def submits(scheduler):
    """A pod MUST
    run.

    This paragraph is not part of the requirement.
    """


def looks(cluster):
    """A node MUST be there."""


def test_ids_and_requirements_are_unique():
    counts = Counter(text for check in catalogue() for text in (check.id, check.requirement))

    assert [text for text, count in counts.items() if count > 1] == []


def test_every_test_in_suites_is_in_the_catalogue():
    """The catalogue would miss a test that has no marker, is nested, or has the name of an earlier one."""
    functions = [node for tree in FILES.values() for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]

    assert sum(function.name.startswith("test") for function in functions) == len(catalogue()) > 0


def test_a_requirement_is_one_sentence_with_the_word_of_its_level():
    wrong = [
        check.id
        for check in catalogue()
        if set(re.findall(r"\b(?:MUST|SHOULD)\b", check.requirement)) != {check.level}
        or not check.requirement.endswith(".")
        or ". " in check.requirement
    ]

    assert not wrong


def test_every_check_makes_a_case():
    assert [check.id for check in catalogue() if not check.components] == []


def test_every_profile_has_checks_and_core_needs_no_feature_that_a_user_may_leave_off():
    optional = {Feature.SHARING, Feature.QUOTA, Feature.PREEMPTION, Feature.TOPOLOGY, Feature.VOLUMES}

    assert {check.profile for check in catalogue()} == set(PROFILES) - {"custom"}
    assert [check.id for check in catalogue() if check.profile == "core" and check.features & optional] == []


def test_checks_import_only_the_public_names():
    nodes = [node for tree in FILES.values() for node in ast.walk(tree)]

    assert {node.module for node in nodes if isinstance(node, ast.ImportFrom)} == {"gpu_conformance"}
    assert {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names} == {"pytest"}


def test_every_file_is_in_a_group_and_a_subject():
    assert {path.parents[1] for path in FILES} == {SUITES / group for group in GROUPS}


def test_no_path_has_the_name_of_a_component():
    """`-k kueue` would select every check in such a file."""
    assert [path for path in FILES for name in adapters() if name in str(path.relative_to(SUITES))] == []


def test_file_names_are_unique():
    """pytest's default import mode needs that, where a user's own configuration applies."""
    assert len({path.name for path in FILES}) == len(FILES)


def test_a_check_in_components_has_exactly_one():
    assert [check.id for check in catalogue() if check.group == "components" and len(check.components) != 1] == []


def test_every_must_that_counts_cites_its_source():
    def is_cited(check):
        if check.site:
            return (DATA / check.source.partition("#")[0]).is_file()
        return check.source.startswith("https://")

    musts = [check for check in catalogue() if check.level == "MUST" and check.group != "regressions"]

    assert [check.id for check in musts if not is_cited(check)] == []


def test_a_regression_without_a_source_reproduces_a_known_defect():
    listed = {check for defect in known_defects() for check in defect.checks}
    regressions = [check for check in catalogue() if check.group == "regressions"]

    assert [check.id for check in regressions if not check.source and check.id not in listed] == []


def test_a_share_is_also_asked_for_by_memory_where_that_is_another_request():
    cases = declare(submits, "OWN-001", needs=Feature.SHARING, also_by_memory=True).cases

    assert cases == [("kai", ""), ("volcano", ""), ("hami", ""), ("kai", "memory"), ("hami", "memory")]


def test_no_check_sleeps():
    sleeps = [
        f"{path.name}:{node.lineno}"
        for path, tree in FILES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Name | ast.Attribute | ast.alias) and re.search(r"\bsleep\b", ast.unparse(node))
    ]

    assert not sleeps


def test_list_prints_every_check(capsys):
    checks = catalogue()

    assert main(["list"]) == 0

    *lines, total = capsys.readouterr().out.splitlines()
    assert [line.split(None, 2) for line in lines[::2]] == [
        [check.id, check.level, check.requirement] for check in checks
    ]
    assert [line.strip().partition(";")[0] for line in lines[1::2]] == [", ".join(check.components) for check in checks]
    assert total == f"{len(checks)} checks, {sum(len(check.cases) for check in checks)} cases"


def test_the_requirement_is_the_first_paragraph_and_the_subject_is_the_folder():
    check = declare(submits, "OWN-001")

    assert (check.requirement, check.subject, check.level) == ("A pod MUST run.", "catalogue", "MUST")


@pytest.mark.parametrize(
    ("function", "arguments", "components"),
    [
        (looks, {}, "kubernetes gpu-operator kueue kai volcano hami"),
        (submits, {}, "kubernetes kueue kai volcano hami"),
        (submits, {"needs": Feature.GANG}, "kueue kai volcano"),
        (submits, {"needs": (Feature.GANG, Feature.VOLUMES, Ability.RESTART)}, "kai volcano"),
        (submits, {"needs": Feature.GANG, "components": ["hami", "kai"]}, "kai"),
        (submits, {"components": "hami"}, "hami"),
    ],
)
def test_a_check_makes_a_case_for_each_component_that_has_what_it_needs(function, arguments, components):
    assert declare(function, "OWN-001", **arguments).components == tuple(components.split())


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (submits, {"id": "own-001"}, "submits: a check needs an ID"),
        (submits, {"id": "OWN"}, "an ID like"),
        (submits, {"id": "OWN-001 "}, "an ID like"),
        (submits, {"level": "must"}, "MUST or SHOULD"),
        (lambda scheduler: None, {}, "a docstring"),
        (submits, {"components": "volcanoe"}, "unknown component 'volcanoe'.*volcano"),
        (submits, {"with_components": ["kai", "kueu"]}, "unknown component 'kueu'.*kueue"),
        (submits, {"needs": "OWN_CLUSTER"}, "takes members of Feature and Ability, not 'OWN_CLUSTER'"),
        (submits, {"profile": "gangs"}, "unknown profile 'gangs'.*gang"),
        (submits, {"need": Feature.GANG}, "no argument 'need'"),
    ],
)
def test_a_bad_marker_is_refused(function, arguments, message):
    with pytest.raises(BadInput, match=message):
        declare(function, **{"id": "OWN-001"} | arguments)


@pytest.mark.parametrize(
    ("arguments", "abilities", "counts"),
    [
        ({}, [], True),
        ({"needs": Ability.REAL_KUBELET}, [], False),
        ({"needs": Ability.REAL_KUBELET}, [Ability.REAL_KUBELET], True),
        ({"needs": Ability.RESTART}, [], False),
        ({"hardware_only": True}, [Ability.REAL_KUBELET], False),
        ({"hardware_only": True}, [Ability.REAL_GPUS], True),
        ({"needs": Ability.STAND_IN_NODES}, [Ability.STAND_IN_NODES], True),
    ],
)
def test_which_cases_count_towards_a_verdict(arguments, abilities, counts):
    assert declare(submits, "OWN-001", **arguments).counts(frozenset(abilities)) == counts


def test_a_regression_counts_towards_no_verdict():
    groups = {check.group for check in catalogue() if check.counts(frozenset(Ability))}

    assert groups == {"conformance", "components"}


def test_only_the_checks_about_jobs_need_a_job_controller():
    with_controllers = [check for check in catalogue() if any(check.controllers_of(*case) for case in check.forms)]

    assert {check.id for check in with_controllers if check.profile != "jobs"} == {
        "ADMIT-009",
        "ADMIT-010",
        "DOMAIN-001",
        "DOMAIN-002",
    }


def test_no_regression_benchmark_or_episode_counts_towards_a_verdict():
    outside = {check.id for check in catalogue() if not check.counts(frozenset(Ability))}

    regressions = {check.id for check in catalogue() if check.group == "regressions"}
    assert outside == regressions | {"SCALE-001", *(f"EXPLORE-00{number}" for number in range(1, 6))}
