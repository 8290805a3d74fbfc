"""Runs Helm against one cluster, isolated from the user's Helm configuration."""

import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.kube.kinds import Obj

GiveUp = Callable[[], str | None]


@dataclass(frozen=True)
class Helm:
    program: Path
    kubeconfig: Path

    def install(
        self, release: str, namespace: str, chart: Path, values: Obj, seconds: float, give_up: GiveUp = lambda: None
    ) -> None:
        with tempfile.NamedTemporaryFile("w", suffix=".json", dir=self.kubeconfig.parent) as file:
            json.dump(values, file, default=str)
            file.flush()
            arguments = ["upgrade", "--install", release, str(chart), "--values", file.name, "--create-namespace"]
            # Checks patch objects that the chart owns and put them back, which Helm 4 takes for a conflict.
            # The controller manager can bring back an aggregated ClusterRole, unlabelled, while Helm uninstalls it.
            arguments += ["--wait", "--force-conflicts", "--take-ownership"]
            # Server-side apply refuses unknown fields anyway, and the API server is slow to build the OpenAPI document.
            self._run([*arguments, "--disable-openapi-validation"], namespace, seconds, give_up)

    def uninstall(self, release: str, namespace: str, seconds: float) -> None:
        """Uninstalls without `--wait`, which hangs if the controller manager recreates an aggregated ClusterRole."""
        self._run(["uninstall", release], namespace, seconds)

    def roll_back(self, release: str, namespace: str, seconds: float) -> None:
        self._run(["rollback", release, "--wait", "--force-conflicts"], namespace, seconds)

    def _run(self, arguments: list[str], namespace: str, seconds: float, give_up: GiveUp = lambda: None) -> None:
        home = self.kubeconfig.parent / "helm"
        env = isolated_environment(home) | {"KUBECONFIG": str(self.kubeconfig)}
        options = ["--namespace", namespace, f"--timeout={seconds:.0f}s", "--qps=200", "--burst-limit=400"]
        commands.run([self.program, *arguments, *options], seconds=seconds * 3, env=env, give_up=give_up)


def isolated_environment(home: Path) -> dict[str, str]:
    """Returns an environment that hides the user's clusters, repositories and plugins from Helm."""
    return {name: "" for name in os.environ if name.startswith("HELM_")} | {
        **commands.GO_TUNING,
        "KUBECONFIG": os.devnull,
        "KUBECACHEDIR": str(home / "discovery"),
        **{f"HELM_{kind}_HOME": str(home) for kind in ("CACHE", "CONFIG", "DATA")},
    }


def merged(base: Obj, *overrides: Obj) -> Obj:
    """Merges values as Helm does: maps key by key, and anything else by replacement."""
    result = dict(base)
    for override in overrides:
        for key, value in override.items():
            both_maps = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if both_maps else value
    return result
