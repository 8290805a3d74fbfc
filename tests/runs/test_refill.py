"""The refill blames a leak on the case that left it, and on no other."""

# None of these uses the pool's last node, so only a refill can notice a leak there.
CASES = ["ALLOC-007-kueue", "ALLOC-010-kueue", "ALLOC-014-kueue"]
PLUGIN = '''
"""After one case, a pod stays on the last node. It goes when the component restarts, as a leak in a cache does."""

import pytest

from gpu_conformance import Work
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.jobkinds import podspec
from gpu_conformance.kube.kinds import POD

leaks, restart = [], Installation.restart


def healing_restart(self, **options):
    for pod in leaks:
        self.cluster.api.delete(pod, grace_seconds=0)
    restart(self, **options)


Installation.restart = healing_restart


@pytest.fixture(autouse=True)
def leak(case_run, component, cluster, pool):
    if case_run.check.id == "ALLOC-010":
        spec = podspec.template(Work(), cluster, {}, pool.nodes)["spec"] | {"nodeName": pool.nodes[-1]}
        spec["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": "1"}}
        component.afterwards(lambda: leaks.append(cluster.api.create(POD.new("leak", "kube-system", spec=spec))))
'''


def test_only_the_case_that_leaks_fails(user, kueue_build):
    user.write("leaking.py", PLUGIN)
    selection = ["--stack", "kueue", "-k", " or ".join(CASES), "-p", "leaking"]

    outcome = user.run(*selection, env={"PYTHONPATH": user.folder}, settings={"time_scale": 0.4})

    assert outcome.statuses == dict(zip(CASES, ["passed", "failed", "passed"], strict=True))
    assert outcome.case(CASES[1])["extra"]["violations"][0]["rule"] == "refill"
