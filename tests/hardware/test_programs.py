"""What nvidia-smi, DCGM and NCCL print. Nothing that is cut short or unknown passes."""

import json

import pytest

from gpu_conformance.errors import CannotRun
from gpu_conformance.fakenode import probes
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.rules.hardware import Broken, NotRun, Unreadable, dcgm, nccl, nvidia_smi

H100 = Hardware.of_profile("a", "h100", 2)
SMI, DCGM, NCCL = (probes.output(name, H100) for name in ("nvidia-smi", "dcgm", "nccl"))


def smi(*texts, kind="p5.48xlarge"):
    node = NODE.new("a", labels={"node.kubernetes.io/instance-type": kind})
    return list(nvidia_smi.with_peers({at: nvidia_smi.read(node, text) for at, text in enumerate(texts)})[0].values())


@pytest.mark.parametrize(
    ("usual", "faulty", "fault"),
    [
        *(
            ("action>None", f"action>{action}", action)
            for action in ("Reboot", "Drain P2P", "Drain and Reset", "Novel")
        ),
        *(
            ("</volatile>", f"</volatile><{tag}>Yes</{tag}>", tag)
            for tag in ("channel_repair_pending", "tpc_repair_pending", "unrepairable_memory")
        ),
        ("dram_correctable>0", "dram_correctable>[GPU requires reset]", "GPU requires reset"),
        ("dram_uncorrectable>0", "dram_uncorrectable>20", "dram_uncorrectable 20"),
        ("<pci>", "<clocks_event_reason_hw_slowdown>Active</clocks_event_reason_hw_slowdown><pci>", "hw_slowdown"),
        ("</fabric>", "<health><summary>Unhealthy</summary></health></fabric>", "Unhealthy"),
        ("26.562 GB/s", "<inactive>", "17 of 18"),
        ("\t Link 0: 26.562 GB/s\n", "", "17 of 18"),
    ],
)
def test_a_faulty_card_is_named(usual, faulty, fault):
    good, bad = (
        node.card_errors() + node.fabric_errors() + node.link_errors()
        for node in smi(SMI, SMI.replace(usual, faulty, 1))
    )

    assert good == []
    assert len(bad) == 1 and fault in bad[0] and bad[0].endswith("on GPU 00000000:18:00.0")


def test_links_are_compared_with_peers_where_the_type_is_unknown():
    down = SMI.replace("26.562 GB/s", "<inactive>")

    assert smi(down, SMI, kind="new")[0].link_errors() == ["has 0 of 18 NVLinks up on every GPU"]
    with pytest.raises(CannotRun):
        smi(down, kind="new")[0].link_errors()
    with pytest.raises(Unreadable):
        smi(SMI[SMI.index("GPU 1: ") :])[0].link_errors()


def test_the_rarer_version_is_blamed_and_both_where_they_tie():
    other = SMI.replace("96.00.BC", "96.00.99")

    assert [bool(node.unusual_firmware()) for node in smi(SMI, other, SMI)] == [False, True, False]
    assert [bool(node.unusual_firmware()) for node in smi(SMI, other)] == [True, True]
    assert "has cards with the VBIOS" in smi(SMI.replace("96.00.BC", "96.00.99", 1))[0].unusual_firmware()[0]


def test_the_error_of_nvidia_smi_is_shown_whole():
    with pytest.raises(Broken, match="Failed to initialize NVML: Driver/library version mismatch\nNVML library"):
        smi("Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 580.1")


@pytest.mark.parametrize(("read", "text"), [(smi, SMI), (dcgm.failures, DCGM), (nccl.bus_bandwidth, NCCL)])
def test_no_part_of_an_output_passes(read, text):
    for length in range(0, len(text) - 20, 7):
        with pytest.raises(Unreadable):
            read(text[:length])


def diag(*results, key="DCGM Diagnostic", **more):
    return "Started host engine\n" + json.dumps(
        {key: {"test_categories": [{"tests": [None, {"name": "pcie", "results": list(results)}]}], **more}}
    )


def test_dcgm_3_and_4():
    failed = {"status": "Fail", "warnings": [{"warning": "slow link"}]}

    assert dcgm.failures(diag({"status": "Pass"}, {"status": "Warn"}, {"status": "Skip"})) == []
    assert dcgm.failures(diag({"status": "Pass"}, failed)) == ["fails DCGM's test pcie: slow link"]
    old = diag({"status": "FAIL", "warnings": "slow link"}, key="DCGM GPU Diagnostic")
    assert dcgm.failures(old) == ["fails DCGM's test pcie: slow link"]


@pytest.mark.parametrize(
    "text",
    [
        diag(),
        diag({"status": "Skip"}),
        diag({"status": "Pass"}, {"status": "Maybe"}),
        diag({"status": "Pass"}, runtime_error="no host engine"),
        diag({"status": "Pass"}, key="Other"),
        '{"a":' * 100_000,
    ],
    ids=range(6),
)
def test_a_diagnosis_that_did_not_run_is_unreadable(text):
    with pytest.raises(Unreadable):
        dcgm.failures(text)


def test_bandwidth_is_that_of_the_last_row_out_of_place():
    rows = [
        "[1,0]<stdout>:   8  2  float  sum  -1  15.5  0.00  0.00  0  15.5  0.00  0.00  0",
        "[1,0]<stdout>:  2147483648  536870912  float  sum  -1  9197.5  233.49  437.79  0  9195.2  233.54  1.00  0",
        "[1,0]<stdout>:# Out of bounds values : 0 OK",
        "[1,0]<stdout>:# Avg bus bandwidth    : 52.9",
    ]

    assert nccl.bus_bandwidth("\n".join(rows)) == 437.79
    with pytest.raises(Broken):
        nccl.bus_bandwidth("\n".join(rows).replace("0 OK", "2 FAILED"))


def test_on_real_gpus_only_nvidia_smi_is_believed():
    printed = "variable: GPU-1\nsh: nvidia-smi: not found\ncards:\n"

    assert nvidia_smi.visible_cards(printed, counts_variable=False) == []
    assert nvidia_smi.visible_cards(printed, counts_variable=True) == ["GPU-1"]


def dcgm_report(**statuses):
    def category(title, *names):
        tests = [{"name": name, "results": [{"status": statuses.get(name, "Skip")}]} for name in names]
        return {"category": title, "tests": tests}

    categories = [category("Deployment", "software"), category("Hardware", "memory", "diagnostic")]
    return json.dumps({"DCGM Diagnostic": {"test_categories": [*categories, category("Integration", "pcie")]}})


@pytest.mark.parametrize(("passed", "highest"), [((), 1), (("memory", "pcie"), 2), (("memory", "diagnostic"), 3)])
def test_dcgm_passes_only_the_levels_whose_tests_it_ran(passed, highest):
    printed = dcgm_report(software="Pass", **dict.fromkeys(passed, "Pass"))

    for level in range(1, highest + 1):
        assert dcgm.failures(printed, level) == []
    for level in range(highest + 1, 4):
        with pytest.raises(NotRun, match=f"skipped every test above level {highest}"):
            dcgm.failures(printed, level)


def test_xml_that_holds_fewer_cards_than_it_declares_is_unreadable():
    with pytest.raises(Unreadable, match="it declares 4 GPUs, and holds 2"):
        smi(SMI.replace("<attached_gpus>2<", "<attached_gpus>4<"))


def test_a_node_with_no_peer_is_not_judged_on_its_versions():
    (alone,) = smi(SMI)

    for rule in (alone.unusual_driver, alone.unusual_firmware):
        with pytest.raises(CannotRun, match="no like node"):
            rule()


def test_a_node_that_is_probed_alone_is_compared_with_earlier_readings():
    (usual,), (odd,) = smi(SMI), smi(SMI.replace(H100.driver, "570.86.15"))

    compared, stand_out = nvidia_smi.with_peers({"new": odd}, {"a": usual.readings, "b": usual.readings})

    assert compared["new"].unusual_driver() == [
        f"has the driver 570.86.15, against {H100.driver} on 2 of the other p5.48xlarge nodes"
    ]
    assert stand_out == []
    assert nvidia_smi.with_peers({"a": usual, "b": usual}, {"old": odd.readings})[1] == ["old"]


PAIR = probes.output("nccl-pair", H100, H100)


@pytest.mark.parametrize(
    ("printed", "error"),
    [
        (PAIR.replace("Libfabric", "Socket"), Broken),
        (PAIR.replace("provider is efa", "provider is tcp"), Broken),
        (NCCL, Unreadable),
    ],
)
def test_a_pair_with_efa_must_show_that_it_used_it(printed, error):
    assert nccl.bus_bandwidth(PAIR.replace("provider", "Provider"), needs_efa=True) == 400
    with pytest.raises(error):
        nccl.bus_bandwidth(printed, needs_efa=True)


def test_an_image_with_no_code_for_the_card_is_not_the_nodes_fault():
    printed = "a: Test CUDA failure common.cu:381 'no kernel image is available for execution on the device'"

    with pytest.raises(NotRun, match=r"images\.nccl"):
        nccl.bus_bandwidth(printed)


def test_half_the_lanes_are_a_fault_only_where_the_type_or_its_peers_have_all():
    narrow = SMI.replace("<current_link_width>16x", "<current_link_width>8x")

    assert [bool(node.pcie_errors()) for node in smi(narrow, narrow)] == [True, True]
    assert [bool(node.pcie_errors()) for node in smi(narrow, narrow, kind="g5.12xlarge")] == [False, False]
    assert [bool(node.pcie_errors()) for node in smi(SMI, SMI, narrow, kind="g5.12xlarge")] == [False, False, True]


def test_an_idle_link_that_has_slowed_down_is_no_fault():
    idle = SMI.replace("<current_link_gen>5", "<current_link_gen>1")

    assert [node.pcie_errors() for node in smi(SMI, SMI, idle)] == [[], [], []]


def test_a_pod_that_printed_nothing_has_not_shown_that_it_sees_no_card():
    assert nvidia_smi.mounted_cards("variable: all\ncards:\n") == []
    with pytest.raises(Unreadable):
        nvidia_smi.mounted_cards("variable: all\n")
