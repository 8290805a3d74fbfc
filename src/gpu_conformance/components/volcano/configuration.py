"""What Volcano's scheduler configuration turns on."""

from gpu_conformance.adapter.config import Config, flags, mounted_config, seconds
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.features import Feature

_WHERE = "in custom.scheduler_config_override"
_BY_WEIGHT = "Volcano reclaims by weight, so work in one more queue could get other queues' pods evicted"


def read(api: Api, scheduler: Obj) -> Config:
    settings = mounted_config(api, scheduler, "actions")
    actions = {each.strip() for each in settings.get("actions", "").split(",")}
    plugins = {each["name"]: each for tier in settings.get("tiers") or () for each in tier.get("plugins") or ()}
    options = {
        "hierarchy": objects.dig(plugins, "capacity", "enableHierarchy"),
        "vGPU": objects.dig(plugins, "deviceshare", "arguments", "deviceshare.VGPUEnable"),
    }
    has_queues = bool({"capacity", "proportion"} & set(plugins))
    needs = {
        Feature.GANG: ("gang" in plugins, "the plugin gang"),
        Feature.QUOTA: (has_queues, "the plugin capacity or proportion"),
        Feature.QUEUE_TREES: (options["hierarchy"], "the plugin capacity with enableHierarchy"),
        Feature.QUEUE_WEIGHTS: ("proportion" in plugins, "the plugin proportion"),
        Feature.RECLAIM: ("reclaim" in actions and "capacity" in plugins, "the action reclaim and the plugin capacity"),
        Feature.DOMAINS: ("network-topology-aware" in plugins, "the plugin network-topology-aware"),
        Feature.PREEMPTION: ("preempt" in actions, "the action preempt"),
        Feature.SHARING: (options["vGPU"], "the plugin deviceshare with deviceshare.VGPUEnable"),
    }
    features = [*(f"action {each}" for each in actions), *(f"plugin {each}" for each in plugins)]
    period = flags(scheduler).get("schedule-period", "1s")
    return Config(
        {"scheduler": settings, "schedule-period": period},
        frozenset([*features, *(name for name, on in options.items() if on)]),
        {feature: f"Volcano needs {what}, {_WHERE}" for feature, (has, what) in needs.items() if not has},
        _BY_WEIGHT if "reclaim" in actions and "proportion" in plugins else "",
        seconds(period),
    )
