"""The sign-off and `diagnose` agree on a card's health, in each form of nvidia-smi's output."""

import json
import re

import pytest

from gpu_conformance.cli.main import main
from gpu_conformance.fakenode import probes
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.rules.hardware import nvidia_smi

XML = probes.output("nvidia-smi", Hardware.of_profile("a", "h100", 1))
TABLE = """\
| NVIDIA-SMI 580.126.20             Driver Version: 580.126.20     CUDA Version: 13.0     |
| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
|   0  NVIDIA H100 80GB HBM3          On  |   00000000:19:00.0 Off |                  {} |
+-----------------------------------------+------------------------+----------------------+
| Processes:                                                                              |
"""


@pytest.fixture
def errors(tmp_path, capsys):
    def diagnose(text):
        (tmp_path / "node.txt").write_text(text)
        code = main(["diagnose", "--json", str(tmp_path / "node.txt")])
        codes = [
            finding["code"]
            for finding in json.loads(capsys.readouterr().out)["findings"]
            if finding["severity"] == "error"
        ]
        assert code == bool(codes)
        return codes

    return diagnose


def nested(path, value):
    """One field, as XML and as text."""
    tags = [name.lower().replace(" ", "_") for name in path]
    xml = "".join(f"<{tag}>" for tag in tags) + value + "".join(f"</{tag}>" for tag in reversed(tags))
    lines = [" " * 4 * depth + name for depth, name in enumerate(path, start=1)]
    return xml, "Attached GPUs : 1\nGPU 00000000:19:00.0\n" + "\n".join(lines) + f" : {value}\n"


@pytest.mark.parametrize(
    ("path", "value", "code"),
    [
        (("ECC Errors", "Volatile", "DRAM Uncorrectable"), "2", "gpu-error"),
        (("ECC Errors", "Volatile", "SRAM Uncorrectable Parity"), "1", "gpu-error"),
        (("ECC Errors", "Volatile", "Double Bit", "Total"), "3", "gpu-error"),
        (("ECC Errors", "Aggregate", "SRAM Threshold Exceeded"), "Yes", "gpu-error"),
        (("Fabric", "Health", "Summary"), "Unhealthy", "fabric-incomplete"),
        (("ECC Errors", "Volatile", "DRAM Uncorrectable"), "0", None),
        (("ECC Errors", "Volatile", "DRAM Correctable"), "9", None),
        (("ECC Errors", "Volatile", "Single Bit", "Total"), "9", None),
        (("ECC Errors", "Aggregate", "DRAM Uncorrectable"), "2", None),
        (("ECC Errors", "Aggregate", "Double Bit", "Total"), "2", None),
        (("Fabric", "Health", "Summary"), "Healthy", None),
    ],
)
def test_both_commands_find_the_same_faults(errors, path, value, code):
    field, text = nested(path, value)
    xml = re.sub(r"(<gpu id=[^>]*>)", rf"\1{field}", XML)
    smi = nvidia_smi.read(NODE.new("a"), xml)
    expected = [code] if code else []

    assert len(smi.card_errors() + smi.fabric_errors()) == len(expected)
    assert errors(xml) == errors(text) == expected


@pytest.mark.parametrize(("count", "codes"), [("0", []), ("N/A", []), ("Off", []), ("4", ["gpu-error"])])
def test_the_table_has_the_uncorrectable_errors_too(errors, count, codes):
    assert errors(TABLE.format(count)) == codes
