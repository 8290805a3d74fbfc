"""The environment and volumes that a pod's containers get from the API."""

import base64
import re
import shutil
import tempfile
from pathlib import Path

from gpu_conformance.fakenode.inventory import OS_ID, OS_VERSION
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import CONFIG_MAP, SECRET, SERVICE_ACCOUNT, Kind, Obj
from gpu_conformance.targets.embedded.controlplane import API_PORT, BRIDGE

TOKEN_SECONDS = 90 * 86400
_SOURCES = {"secret": SECRET, "configMap": CONFIG_MAP}


class MissingInput(Exception):
    """A Secret or ConfigMap that the pod needs does not exist yet."""


def expand(text: str, env: dict[str, str]) -> str:
    """Expands `$(NAME)` as Kubernetes does."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda match: "$" if match[1] is None else env.get(match[1], match[0]), text)


class PodInputs:
    def __init__(self, cache: Cache, pod: Obj, address: str, folder: Path, node_root: Path) -> None:
        self._cache, self._folder, self.node_root = cache, folder, node_root
        self._pod: Obj = pod | {"status": {"podIP": address, "hostIP": BRIDGE}}
        self._written: dict[str, dict[str, bytes]] = {}
        self._token = b""

    def environment(self, container: Obj) -> dict[str, str]:
        env = {"KUBERNETES_SERVICE_HOST": BRIDGE, "KUBERNETES_SERVICE_PORT": str(API_PORT)}
        for source in container.get("envFrom", ()):
            for key, kind in _SOURCES.items():
                data = self._data(kind, source[f"{key}Ref"]) if f"{key}Ref" in source else {}
                env |= {source.get("prefix", "") + name: value.decode() for name, value in data.items()}
        for variable in container.get("env", ()):
            source = variable.get("valueFrom")
            env[variable["name"]] = self._value(source, container) if source else expand(variable.get("value", ""), env)
        return env

    def volume(self, name: str) -> Path:
        """A host path never shows the real host, but a folder that the node's pods share."""
        (volume,) = [volume for volume in self._pod["spec"]["volumes"] if volume["name"] == name]
        if host_path := objects.text(volume, "hostPath", "path"):
            return self.node_root / host_path.lstrip("/")  # the API server refuses `..`
        return self._folder / name

    def refresh_volumes(self) -> None:
        for volume in self._pod["spec"].get("volumes", ()):
            path = self.volume(volume["name"])
            if objects.dig(volume, "hostPath", "path") == "/etc/os-release":
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(f'ID={OS_ID}\nVERSION_ID="{OS_VERSION}"\n')
                continue
            path.mkdir(parents=True, exist_ok=True)
            sources = objects.dig(volume, "projected", "sources", default=[volume])
            files = {name: data for source in sources for name, data in self._files(source).items()}
            if files != self._written.get(volume["name"], {}):
                _swap_in(path, files)
                self._written[volume["name"]] = files

    def _files(self, source: Obj) -> dict[str, bytes]:
        for key, kind in _SOURCES.items():
            if key in source:
                data, items = self._data(kind, source[key]), source[key].get("items")
                return {item["path"]: data[item["key"]] for item in items if item["key"] in data} if items else data
        if "serviceAccountToken" in source:
            return {source["serviceAccountToken"]["path"]: self._bound_token()}
        items = objects.dig(source, "downwardAPI", "items", default=())
        return {item["path"]: self._value(item, {}).encode() for item in items}

    def _data(self, kind: Kind, reference: Obj) -> dict[str, bytes]:
        name = reference.get("secretName") or reference["name"]
        found = self._cache.get(kind, name, objects.namespace(self._pod))
        if found is None and not reference.get("optional"):
            raise MissingInput(f'{kind.name.lower()} "{name}" not found')
        data = objects.dig(found, "data", default={})
        return {key: base64.b64decode(value) if kind == SECRET else value.encode() for key, value in data.items()}

    def _value(self, source: Obj, container: Obj) -> str:
        for key, kind in _SOURCES.items():
            if reference := source.get(f"{key}KeyRef"):
                return self._data(kind, reference).get(reference["key"], b"").decode()
        if reference := source.get("resourceFieldRef"):
            amount = objects.dig(container, "resources", *reference["resource"].split(".", 1), default=0)
            return str(int(objects.quantity(amount) / (objects.quantity(reference.get("divisor", 1)) or 1)))
        path, _, key = source["fieldRef"]["fieldPath"].partition("['")
        return str(objects.dig(self._pod, *path.split("."), *([key[:-2]] if key else []), default=""))

    def _bound_token(self) -> bytes:
        if not self._token:
            pod = self._pod
            bound = {"apiVersion": "v1", "kind": "Pod", "name": objects.name(pod), "uid": objects.uid(pod)}
            path = SERVICE_ACCOUNT.path(objects.namespace(pod), pod["spec"]["serviceAccountName"]) + "/token"
            request = {"spec": {"boundObjectRef": bound, "expirationSeconds": TOKEN_SECONDS}}
            self._token = self._cache.api.call("POST", path, request)["status"]["token"].encode()
        return self._token


def _swap_in(volume: Path, files: dict[str, bytes]) -> None:
    """Replaces all files at once behind the link `..data`, as the kubelet does: programs watch for exactly that."""
    fresh, link = Path(tempfile.mkdtemp(prefix="..", dir=volume)), volume / "..data"
    for name, data in files.items():
        (fresh / name).parent.mkdir(parents=True, exist_ok=True)
        (fresh / name).write_bytes(data)
        (fresh / name).chmod(0o755)
    stale = link.resolve() if link.exists() else None
    (volume / "..data_tmp").symlink_to(fresh.name)
    (volume / "..data_tmp").replace(link)
    for entry in fresh.iterdir():
        if not (volume / entry.name).is_symlink():
            (volume / entry.name).symlink_to(f"..data/{entry.name}")
    if stale:
        shutil.rmtree(stale)
