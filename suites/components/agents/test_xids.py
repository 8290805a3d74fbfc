"""The real device plugin withdraws a card that has failed."""

import pytest

from gpu_conformance import SHOW_CARDS, Feature, Work, consistently, eventually

HEALTH = "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/device-plugins/#device-plugin-and-unhealthy-devices"
OF_THE_PLUGIN = {"needs": Feature.NODE_AGENTS, "profile": "node-agents", "source": HEALTH}
APPLICATION_ERROR, UNCORRECTABLE_MEMORY_ERROR = 13, 48
SETTLES = 3  # in hold windows, because a kubelet reports a change of health up to a second late


def fail_first_card(agents, pool, *, left):
    """The plugin reads Xids in order, so it has seen the harmless one by the time that it acts on the fatal one."""
    pool.reshape(8)
    agents.report_xid(card=1, xid=APPLICATION_ERROR)
    agents.report_xid(card=0, xid=UNCORRECTABLE_MEMORY_ERROR)
    eventually(agents.offers(left))


def expect_others_usable(agents, scheduler, *, left):
    (given,) = scheduler.run(Work(gpus=left, command=SHOW_CARDS)).devices().values()
    assert given and not agents.devices_of(0) & set(given), f"a pod is given {given}"
    assert agents.offers(left)


@pytest.mark.check("AGENT-009", **OF_THE_PLUGIN)
def test_xid_withdraws_a_whole_card(agents, scheduler, pool):
    """A fatal Xid MUST withdraw its card, and a harmless one MUST NOT."""
    fail_first_card(agents, pool, left=7)

    expect_others_usable(agents, scheduler, left=7)


@pytest.mark.check("AGENT-010", devices="time-sliced", **OF_THE_PLUGIN)
def test_xid_withdraws_every_time_slice(agents, scheduler, pool):
    """A fatal Xid MUST withdraw every time slice of its card, and a harmless one none."""
    fail_first_card(agents, pool, left=4)

    expect_others_usable(agents, scheduler, left=4)


@pytest.mark.check("AGENT-011", devices="mig-single", **OF_THE_PLUGIN)
def test_xid_withdraws_every_mig_instance(agents, scheduler, pool):
    """A fatal Xid of a whole card MUST withdraw every MIG instance on it, and a harmless one none."""
    fail_first_card(agents, pool, left=1)

    expect_others_usable(agents, scheduler, left=1)


@pytest.mark.check("AGENT-012", level="SHOULD", **OF_THE_PLUGIN)
def test_card_stays_failed_after_kubelet_restart(agents, pool):
    """A failed card SHOULD stay withdrawn after a restart of the kubelet."""
    fail_first_card(agents, pool, left=7)

    agents.restart_kubelet()

    consistently(agents.offers(7, or_fewer=True), windows=SETTLES)
    eventually(agents.offers(7))


@pytest.mark.check("AGENT-013", level="SHOULD", **OF_THE_PLUGIN)
def test_card_stays_failed_after_plugin_restart(agents, pool):
    """A failed card SHOULD stay withdrawn after a restart of the device plugin."""
    fail_first_card(agents, pool, left=7)

    agents.restart_plugin()

    consistently(agents.offers(7, or_fewer=True), windows=SETTLES)
    eventually(agents.offers(7))
