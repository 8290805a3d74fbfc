"""The GPUs, EFA adapters and NVLinks of the EC2 instance types in the p and g families."""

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
MOST_EFA = {
    "p4d.24xlarge": 4,
    "p4de.24xlarge": 4,
    "p5.48xlarge": 32,
    "p5e.48xlarge": 32,
    "p5en.48xlarge": 16,
    "p6-b200.48xlarge": 8,
    "p6-b300.48xlarge": 16,
}
"""The maximum number of EFA adapters. A node may be launched with fewer."""
NVLINKS = {"p4d.24xlarge": 12, "p4de.24xlarge": 12, "p5.48xlarge": 18, "p5e.48xlarge": 18, "p5en.48xlarge": 18}
"""The number of NVLinks of each card."""


def gpus_of(instance_type: str) -> int | None:
    family, _, size = instance_type.partition(".")
    return _FAMILIES.get(family, {}).get(size)
