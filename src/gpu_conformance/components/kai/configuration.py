"""What KAI's Config and its shard for unlabelled nodes turn on."""

from gpu_conformance.adapter.config import Config, seconds
from gpu_conformance.components.kai.kinds import CONFIG, SHARD
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.features import Feature

_ACTIONS = {"consolidation": None, "preempt": Feature.PREEMPTION, "reclaim": Feature.RECLAIM}


def read(api: Api) -> Config:
    config: Obj = next((each["spec"] for each in api.items(CONFIG)), {})
    shard: Obj = next((each["spec"] for each in api.items(SHARD) if not each["spec"].get("partitionLabelValue")), {})
    shares = bool(objects.dig(config, "admission", "gpuSharing"))
    features, off = {"gpuSharing"} if shares else set(), {}
    if not shares:
        reason = "KAI's GPU sharing is off; set global.gpuSharing: true"
        off = {Feature.SHARING: reason, Feature.MIXED_SHARING: reason}
    for action, feature in _ACTIONS.items():
        is_on = objects.dig(shard, "actions", action, "enabled", default=True)
        features |= {f"action {action}"} if is_on else set()
        if feature and not is_on:
            off[feature] = f"KAI's action {action} is off; set scheduler.actions.{action}.enabled: true"
        elif feature and seconds(least := _minimum_run_time(shard, action)):
            off[feature] = f"KAI evicts no work younger than {least}; remove its minimum run time for {action}"
    if Feature.RECLAIM in off:
        off |= dict.fromkeys((Feature.QUEUE_WEIGHTS, Feature.NESTED_WEIGHTS), off[Feature.RECLAIM])
    labels = objects.dig(config, "global", "namespaceLabelSelector", default={})
    shard_label = objects.text(config, "global", "nodePoolLabelKey") or "kai.scheduler/node-pool"
    return Config(
        {"gpuSharing": shares, "namespaceLabelSelector": labels, "nodePoolLabelKey": shard_label, "shard": shard},
        frozenset(features),
        off,
        cycle_seconds=seconds(objects.dig(shard, "args", "schedule-period", default="1s")),
        gang_grace_seconds=seconds(objects.dig(shard, "args", "default-staleness-grace-period", default="60s")),
        moves_running_pods="action consolidation" in features,
        namespace_labels=labels,
    )


def values_for(config: Config) -> Obj:
    shard = config.settings["shard"]
    scheduler = {key: shard[key] for key in ("args", "plugins", "actions") if key in shard}
    scheduler["placementStrategy"] = objects.dig(shard, "placementStrategy", "gpu", default="binpack")
    return {
        "global": {key: config.settings[key] for key in ("gpuSharing", "namespaceLabelSelector")},
        "scheduler": scheduler,
    }


def _minimum_run_time(shard: Obj, action: str) -> str:
    by_plugin = objects.dig(shard, "plugins", "minruntime", "arguments", f"default{action.capitalize()}MinRuntime")
    return str(by_plugin or objects.dig(shard, "minRuntime", f"{action}MinRuntime", default=""))
