"""Which cases each shard gets."""

import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.checks import catalogue
from gpu_conformance.cli.main import main
from gpu_conformance.deployment.shards import SET_UP, Piece, split
from gpu_conformance.plugin.items import Collected
from gpu_conformance.plugin.options import option_error
from gpu_conformance.plugin.sharding import pieces_of
from gpu_conformance.profiles import GATE

NAMES = st.sampled_from(["kai", "kueue", "volcano", "jobset"])
SHAPES = st.lists(st.tuples(NAMES, st.sets(NAMES, max_size=3), st.integers(1, 3), st.integers(0, 2000)), max_size=25)


def pieces(group, count, cost):
    return [Piece(group, (group,), (f"{group}-{number}",), cost) for number in range(count)]


def groups_in(shards):
    return [sorted({name.partition("-")[0] for name in shard}) for shard in shards]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(SHAPES, st.integers(1, 30), st.randoms())
def test_the_shards_are_disjoint_and_cover_the_plan_in_any_order(shapes, count, random):
    plan = [
        Piece(group, tuple(sorted(set_ups)), tuple(f"{number}-{case}" for case in range(size)), cost)
        for number, (group, set_ups, size, cost) in enumerate(shapes)
    ]

    shards = split(plan, count)

    assert len(shards) == count
    assert sorted(name for shard in shards for name in shard) == sorted(name for piece in plan for name in piece.cases)
    assert all(any({*piece.cases} <= {*shard} for shard in shards) for piece in plan)
    assert bool(shards[0]) == bool(plan)
    assert split(random.sample(plan, len(plan)), count) == shards


def test_a_component_is_split_only_where_that_saves_time():
    assert groups_in(split(pieces("kai", 20, 100) + pieces("kueue", 19, 100), 2)) == [["kai"], ["kueue"]]
    assert groups_in(split(pieces("kai", 2, 10), 2)) == [["kai"], []]
    assert groups_in(split(pieces("kai", 60, 100) + pieces("kueue", 10, 100), 2)) == [["kai"], ["kai", "kueue"]]


@pytest.mark.parametrize("profiles", [GATE, None], ids=["the gate", "all"])
def test_the_slowest_of_four_shards_costs_about_a_quarter(profiles):
    checks = [check for check in catalogue() if not profiles or check.profile in profiles]
    plan = list(pieces_of([Collected(check, name, form=form) for check in checks for name, form in check.cases]))

    def cost(names):
        own = [piece for piece in plan if piece.cases[0] in names]
        return sum(piece.cost for piece in own) + SET_UP * len({name for piece in own for name in piece.set_ups})

    assert max(cost({*shard}) for shard in split(plan, 4)) < 0.3 * cost({piece.cases[0] for piece in plan})


def test_a_sites_cases_are_one_piece_and_a_configuration_is_a_set_up():
    site = next(check for check in catalogue() if check.site and "kueue" in check.components)
    jobs = [Collected(site, "kueue", part=name) for name in ("a", "b")]
    plain = Collected(next(check for check in catalogue() if check.id == "ALLOC-001"), "kueue")

    of_site, tuned, chart = pieces_of([*jobs, plain, replace(plain, configuration="chart")])

    assert of_site.cases == tuple(job.name for job in jobs)
    assert (tuned.set_ups, chart.set_ups) == (("kueue",), ("kueue", "kueue as chart"))


def test_processes_with_other_hash_seeds_share_out_what_was_selected(user):
    def listed(*args, seed):
        outcome = user.run("--co", "-q", "-k", "GANG", *args, env={"PYTHONHASHSEED": seed})
        return re.findall(r"::\w+\[(.+)\]", outcome.output)

    first, second = listed("--shard=1/2", seed=1), listed("--shard=2/2", seed=2)

    assert first and second
    assert sorted(first + second) == sorted(listed(seed=3))


def test_an_empty_shard_passes_with_no_cluster_and_can_be_merged(user, capsys):
    outcome = user.run("--stack=kueue", "-k", "READY-001-kueue", "--shard=2/2")

    assert (outcome.code, outcome.result) == (0, "passed")
    assert "PASSED (shard 2 of 2, not the whole result): all the cases are in other shards" in outcome.output
    assert not user.clusters()
    assert main(["merge", str(outcome.report_dir), f"--report-dir={user.folder / 'whole'}"]) == 1
    assert "INCOMPLETE: shard 1 of 2 is missing" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        *(
            ([f"--shard={text}"], "--shard takes I/N")
            for text in ("0/4", "5/4", "1/0", "", "2", "a/b", "-1/4", "1/257")
        ),
        (["--shard=1/" + "9" * 5000], "N up to 256"),
        (["--shard=1/2", "--target=existing", "--context=prod"], "--shard is for the local targets"),
        (["--shard=1/2", "-m", "explore", "--explore-minutes=5"], "cannot split an exploration"),
        (["--shard=1/2", "--lf"], "select other cases on each machine"),
    ],
)
def test_what_cannot_be_split_is_refused(parse_options, args, cause):
    assert cause in option_error(parse_options(*args))
    assert not option_error(parse_options("--shard=256/256"))


def test_qualify_takes_no_shard(tmp_path, capsys):
    assert main(["qualify", "--shard", "1/2", f"--report-dir={tmp_path}"]) == 2
    assert "a decision needs all the selected cases of both sides" in capsys.readouterr().err
