"""The hardware of the EC2 instance types in the p and g families."""

from typing import Any

_G_SIZES = {"xlarge": 1, "2xlarge": 1, "4xlarge": 1, "8xlarge": 1, "16xlarge": 1, "12xlarge": 4}
_G7_SIZES = {"2xlarge": 1, "4xlarge": 1, "8xlarge": 1, "12xlarge": 2, "24xlarge": 4, "48xlarge": 8}
_FAMILIES = {
    "p2": {"xlarge": 1, "8xlarge": 8, "16xlarge": 16},
    "p3": {"2xlarge": 1, "8xlarge": 4, "16xlarge": 8},
    **{family: {"24xlarge": 8} for family in ("p3dn", "p4d", "p4de")},
    "p5": {"4xlarge": 1, "48xlarge": 8},
    **{family: {"48xlarge": 8} for family in ("p5e", "p5en", "p6-b200", "p6-b300")},
    **{family: {"36xlarge": 4} for family in ("p6e-gb200", "p6e-gb300")},
    "g3": {"4xlarge": 1, "8xlarge": 2, "16xlarge": 4},
    "g3s": {"xlarge": 1},
    "g4dn": _G_SIZES | {"metal": 8},
    "g5g": {"xlarge": 1, "2xlarge": 1, "4xlarge": 1, "8xlarge": 1, "16xlarge": 2, "metal": 2},
    **{family: _G_SIZES | {"24xlarge": 4, "48xlarge": 8} for family in ("g5", "g6", "g6e")},
    "gr6": {"4xlarge": 1, "8xlarge": 1},
    **dict.fromkeys(("g7", "g7e"), _G7_SIZES),
    # These have part of a card. EC2 counts none, and the device plugin one.
    "g6f": dict.fromkeys(("large", "xlarge", "2xlarge", "4xlarge"), 1),
    "gr6f": {"4xlarge": 1},
}
_SIZES = {
    "g4dn": {
        "xlarge": (4, 16, 0),
        "2xlarge": (8, 32, 0),
        "4xlarge": (16, 64, 0),
        "8xlarge": (32, 128, 1),
        "12xlarge": (48, 192, 1),
        "16xlarge": (64, 256, 1),
        "metal": (96, 384, 1),
    },
    "g5": {
        "xlarge": (4, 16, 0),
        "2xlarge": (8, 32, 0),
        "4xlarge": (16, 64, 0),
        "8xlarge": (32, 128, 1),
        "12xlarge": (48, 192, 1),
        "16xlarge": (64, 256, 1),
        "24xlarge": (96, 384, 1),
        "48xlarge": (192, 768, 1),
    },
    "g6": {
        "xlarge": (4, 16, 0),
        "2xlarge": (8, 32, 0),
        "4xlarge": (16, 64, 0),
        "8xlarge": (32, 128, 1),
        "12xlarge": (48, 192, 1),
        "16xlarge": (64, 256, 1),
        "24xlarge": (96, 384, 1),
        "48xlarge": (192, 768, 1),
    },
    "g6e": {
        "xlarge": (4, 32, 0),
        "2xlarge": (8, 64, 0),
        "4xlarge": (16, 128, 0),
        "8xlarge": (32, 256, 1),
        "12xlarge": (48, 384, 1),
        "16xlarge": (64, 512, 1),
        "24xlarge": (96, 768, 2),
        "48xlarge": (192, 1536, 4),
    },
    "g7e": {
        "2xlarge": (8, 64, 0),
        "4xlarge": (16, 128, 0),
        "8xlarge": (32, 256, 1),
        "12xlarge": (48, 512, 1),
        "24xlarge": (96, 1024, 2),
        "48xlarge": (192, 2048, 4),
    },
    "gr6": {"4xlarge": (16, 128, 0), "8xlarge": (32, 256, 1)},
    "p3dn": {"24xlarge": (96, 768, 1)},
    "p4d": {"24xlarge": (96, 1152, 4)},
    "p4de": {"24xlarge": (96, 1152, 4)},
    "p5": {"4xlarge": (16, 256, 1), "48xlarge": (192, 2048, 32)},
    "p5e": {"48xlarge": (192, 2048, 32)},
    "p5en": {"48xlarge": (192, 2048, 16)},
    "p6-b200": {"48xlarge": (192, 2048, 8)},
    "p6-b300": {"48xlarge": (192, 4096, 16)},
}
MACHINES = {f"{family}.{size}": machine for family, own in _SIZES.items() for size, machine in own.items()}
"""The vCPUs, the GiB of memory and the most EFA adapters of each type that a fake node can have."""
_CARDS = {
    "g4dn": ("t4", "Tesla-T4", 15360),
    "g5": ("t4", "NVIDIA-A10G", 23028),
    **dict.fromkeys(("g6", "gr6"), ("t4", "NVIDIA-L4", 23034)),
    "g6e": ("t4", "NVIDIA-L40S", 46068),
    "g7e": ("t4", "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", 97887),
    "p3dn": ("a100", "Tesla-V100-SXM2-32GB", 32768),
    "p4d": ("a100", "NVIDIA-A100-SXM4-40GB", 40960),
    "p4de": ("a100", "NVIDIA-A100-SXM4-80GB", 81920),
    "p5": ("h100", "NVIDIA-H100-80GB-HBM3", 81559),
    **dict.fromkeys(("p5e", "p5en"), ("h100", "NVIDIA-H200", 143771)),
    "p6-b200": ("b200", "NVIDIA-B200", 183359),
    "p6-b300": ("b200", "NVIDIA-B300-SXM6-AC", 275040),
}
"""The nearest fake profile of each family, and the product and the MiB in its nodes' labels."""
EFA, HUGE_PAGES = "vpc.amazonaws.com/efa", "hugepages-2Mi"
_HUGE_PAGES_MIB = 2 * 5128  # EFA's driver reserves this many pages
MOST_EFA = {name: efa for name, (_, _, efa) in MACHINES.items() if name.startswith("p") and efa > 1}
"""The maximum number of EFA adapters. A node may be launched with fewer."""
NVLINKS = {"p4d.24xlarge": 12, "p4de.24xlarge": 12, "p5.48xlarge": 18, "p5e.48xlarge": 18, "p5en.48xlarge": 18}
"""The number of NVLinks of each card."""
LINK_RATES = {
    **dict.fromkeys(("p4d.24xlarge", "p4de.24xlarge"), (600, 400)),
    **dict.fromkeys(("p5.48xlarge", "p5e.48xlarge", "p5en.48xlarge"), (900, 3200)),
}
"""From AWS's pages of the P4 and P5 instances: NVSwitch in GB/s, both ways together, and EFA in Gbps."""


def gpus_of(instance_type: str) -> int | None:
    family, _, size = instance_type.removeprefix("ml.").partition(".")
    return _FAMILIES.get(family, {}).get(size)


def node_of(instance_type: str) -> dict[str, Any] | None:
    """Returns the settings of a fake node. SageMaker HyperPod puts `ml.` before the same types."""
    if (name := instance_type.removeprefix("ml.")) not in MACHINES:
        return None
    (cpus, gibibytes, efa), (profile, product, card_memory) = MACHINES[name], _CARDS[name.partition(".")[0]]
    huge_pages = _HUGE_PAGES_MIB if efa else 0
    labels = dict.fromkeys(("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"), instance_type)
    return {
        "gpus": gpus_of(name),
        "profile": profile,
        # EKS reserves 80m of the first four cores, and 2.5m of each further one.
        "cpu": f"{1000 * cpus - 80 - (cpus - 4) * 5 // 2}m",
        # Karpenter's estimate of what the hypervisor and the kernel take is 7.5%.
        "memory": f"{gibibytes * 1024 * 925 // 1000 - huge_pages}Mi",
        "resources": {EFA: str(efa), HUGE_PAGES: f"{huge_pages}Mi"} if efa else {},
        "labels": labels | {"nvidia.com/gpu.product": product, "nvidia.com/gpu.memory": str(card_memory)},
    }
