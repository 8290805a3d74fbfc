"""`up`, reuse and `down`."""

import shutil
import stat

from gpu_conformance.kube import objects
from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.kinds import NODE

ONE_CASE = ("--stack", "kubernetes", "-k", "ALLOC-001")


def test_cluster_is_kept_for_runs_that_it_suits_until_down(user):
    settings, kubeconfig = {"pool": {"nodes": [{"gpus": 2}, {"gpus": 4}]}}, user.folder / "kubeconfig"

    up = user.command("up", "--stack", "kubernetes", "--write-kubeconfig", kubeconfig, settings=settings)

    assert (up.code, f"The {user.target} cluster is up, with kubernetes." in up.output) == (0, True)
    (kept,) = user.clusters()
    gpus = sorted(objects.allocatable(node, "nvidia.com/gpu") for node in connect(kubeconfig).items(NODE))
    assert gpus == [0, 0, 2, 4]  # the system node and the Windows node have none
    assert stat.S_IMODE(kubeconfig.stat().st_mode) == 0o600

    same, other = user.run(*ONE_CASE, settings=settings), user.run(*ONE_CASE)

    assert (same.code, other.code) == (0, 0)
    assert "starting the" not in same.output
    assert f"not using the kept cluster {kept.name}" in other.output
    assert user.clusters() == [kept]

    assert user.command("down").output == f"Removed cluster {kept.name}.\n"
    assert not user.clusters()
    assert not user.processes()
    assert user.command("down").output == "No cluster is kept.\n"


def test_kept_cluster_ends_with_its_folder(embedded_only, user, until):
    assert user.command("up", "--stack", "kubernetes").code == 0
    assert user.processes()

    shutil.rmtree(user.state, ignore_errors=True)

    until("its processes have gone", lambda: not user.processes())
