"""Profiles: the things that a user may or may not rely on. Every check belongs to one."""

CUSTOM, SITE, EXPLORE, HARDWARE = "custom", "site", "explore", "hardware"
NODE_AGENTS, AUTOSCALING = "node-agents", "autoscaling"
PROFILES = {
    "core": "Readiness, whole-card allocation, release and annotations",
    HARDWARE: "Each node's conditions, cards, NVLink, EFA, driver and firmware",
    "gang": "All of a group's pods, or none",
    "quota": "Queues: admission, limits and borrowing",
    "preemption": "Preemption by priority, and reclaim between queues",
    "sharing": "Parts of a card",
    "topology": "Placement by rack, block or host",
    "jobs": "JobSet, LeaderWorkerSet, Ray and MPI, and a job's whole life",
    "resources": "CPU and memory beside GPUs",
    "fair-sharing": "Shares by weight, and evictions to restore them",
    "volumes": "Pods whose volumes are slow, fail or go away",
    "recovery": "Restarts, and lost cards or nodes",
    "invalid-input": "Requests and objects that can never work",
    "lifecycle": "Changing, upgrading and removing a component",
    "dra": "Cards by Dynamic Resource Allocation",
    "mig": "MIG instances",
    "time-sliced": "Time slices and MPS",
    "other-vendors": "Cards under another name than `nvidia.com/gpu`",
    NODE_AGENTS: "NVIDIA's real device plugin and feature discovery, on fake cards",
    AUTOSCALING: "Nodes that Karpenter adds for waiting work, and removes again",
    "options": "What an optional feature promises, under its `--configuration`",
    EXPLORE: "Generated episodes, with `-m explore`. They do not count towards the verdict",
    SITE: "Your own queues and jobs, from `site` in the settings",
    CUSTOM: "Your own checks, unless they name another profile",
}
GATE = ("core", "gang", "quota", "preemption", SITE)
"""The profiles of a run on a local target that selects no cases."""
OF_SUBJECT = {
    **dict.fromkeys(("allocation", "annotations", "devices", "operands", "readiness", "scale", "together"), "core"),
    **{name: name for name in ("gang", "quota", "sharing", "topology", "volumes", "recovery", "lifecycle")},
    **{name: name for name in ("options", "jobs", "resources", SITE, EXPLORE, HARDWARE, AUTOSCALING)},
    "agents": NODE_AGENTS,
    "fairness": "fair-sharing",
    "schemes": "other-vendors",
    "admission": "quota",
    "invalid": "invalid-input",
}
"""The default profile of a built-in check, by its folder."""
OF_WHOLE_CARDS = ("jobs", "resources", "fair-sharing")
"""The profiles whose checks are not run again with other devices."""
