"""Opens a cluster from a kubeconfig, with the Kubernetes client's credentials and transport."""

import datetime
import json
import os
import threading
import time
from pathlib import Path

import yaml

from gpu_conformance import commands, scratch
from gpu_conformance.errors import BadInput, HarnessError
from gpu_conformance.kube.api import Api, Authorization
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.text import nearest, redacted

FIRST_ANSWER_SECONDS = 2.0
PLUGIN_SECONDS = 60


def connect(kubeconfig: Path, context: str | None = None) -> Api:
    """Opens a cluster. `kubeconfig` may be a list of files, as in KUBECONFIG, and is never written."""
    from kubernetes import client
    from kubernetes.config import kube_config

    merged = kube_config.KubeConfigMerger(str(kubeconfig)).config
    if merged is None:
        raise BadInput(f"the kubeconfig {kubeconfig} does not exist")
    names = [entry["name"] for entry in merged.value["contexts"]]
    if context and context not in names:
        raise BadInput(f"the kubeconfig {kubeconfig} has no context {context!r}; {nearest(context, names)}")
    loader = kube_config.KubeConfigLoader(merged, context, config_base_path=None, temp_file_path=str(scratch.folder()))
    named = loader.current_context["context"]
    cluster = merged["clusters"].get_with_name(named["cluster"]).value["cluster"]
    entry = merged.safe_get("users") and merged["users"].get_with_name(named.get("user"), safe=True)
    user = (entry and entry.value.get("user")) or {}
    token: Authorization | None = None
    if user.get("exec"):
        plugin = _ExecToken(user["exec"], {"server": cluster["server"]}, Path(entry.path).parent)
        if "clientCertificateData" not in plugin.status():  # otherwise it gives a certificate, which the client loads
            token = plugin
            del user["exec"]
    configuration = client.Configuration()
    loader.load_and_set(configuration)
    configuration.connection_pool_maxsize = 64
    configuration.proxy = cluster.get("proxy-url") or configuration.proxy
    if not cluster.get("proxy-url"):
        configuration.no_proxy = ",".join(filter(None, [configuration.no_proxy, "127.0.0.1", "localhost"]))
    pool = client.ApiClient(configuration).rest_client.pool_manager
    api = Api(configuration.host, pool, token or (lambda _: configuration.get_api_key_with_prefix("BearerToken")))
    api.name = named["cluster"]
    return api


def kubeconfig_path(named: Path | None) -> Path:
    return named or Path(os.environ.get("KUBECONFIG") or Path.home() / ".kube" / "config")


def connect_named(kubeconfig: Path | None, context: str | None) -> Api:
    """Opens a user's cluster, which must be named explicitly. Fails within seconds if it does not answer."""
    from kubernetes.config import ConfigException

    if not kubeconfig and not context:
        raise BadInput("name the cluster with --context or --kubeconfig; the current context is never used unasked")
    path = kubeconfig_path(kubeconfig)
    try:
        api = connect(path, context)
    except (ConfigException, OSError) as error:
        # The client's message goes on to quote the entry, credentials and all.
        raise BadInput(f"cannot use the kubeconfig {path}: {str(error).partition('/{')[0]}") from None
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError):
        raise BadInput(f"cannot use the kubeconfig {path}: it is not a valid kubeconfig") from None
    patience, api.patience = api.patience, FIRST_ANSWER_SECONDS
    api.open("GET", "/apis", read_seconds=10).drain_conn()
    api.patience = patience
    return api


class _ExecToken:
    """A token from a kubeconfig's exec plugin, as EKS uses.

    The Kubernetes client only logs a plugin's failure and then sends the request anonymously, and never times it out.
    """

    def __init__(self, plugin: Obj, cluster: Obj, folder: Path) -> None:
        self._plugin, self._cluster, self._folder = plugin, cluster, folder
        self._lock = threading.Lock()
        self._header, self._renew_at = "", 0.0

    def __call__(self, rejected: str | None = None) -> str:
        with self._lock:
            if time.monotonic() >= self._renew_at or rejected == self._header:
                status = self.status()
                if not isinstance(status.get("token"), str):
                    raise HarnessError(f"the credential plugin {self._plugin.get('command')} gave no token")
                self._header = f"Bearer {status['token']}"
                self._renew_at = time.monotonic() + _seconds_until_expiry(status) * 0.6
            return self._header

    def status(self) -> Obj:
        plugin, name = self._plugin, str(self._plugin.get("command"))
        spec: Obj = {"interactive": False} | ({"cluster": self._cluster} if plugin.get("provideClusterInfo") else {})
        request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
        env = {variable["name"]: str(variable["value"]) for variable in plugin.get("env") or ()}
        env["KUBERNETES_EXEC_INFO"] = json.dumps(request)
        command = [str(self._folder / name) if "/" in name else name, *map(str, plugin.get("args") or ())]
        try:
            answer = commands.run(command, seconds=PLUGIN_SECONDS, env=env)
            return dict(json.loads(answer)["status"])
        except commands.CommandFailed as error:
            raise HarnessError(f"the credential plugin {name} failed: {redacted(error.last_line)}") from None
        except (ValueError, KeyError, TypeError):
            raise HarnessError(f"the credential plugin {name} did not print an ExecCredential") from None


def _seconds_until_expiry(status: Obj) -> float:
    try:
        expiry = datetime.datetime.fromisoformat(status["expirationTimestamp"])
        return (expiry - datetime.datetime.now(datetime.UTC)).total_seconds()
    except (KeyError, TypeError, ValueError):
        return float("inf")  # then it is renewed when the server refuses it
