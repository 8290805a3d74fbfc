"""Opens a cluster from a kubeconfig, with the Kubernetes client's credentials and transport."""

import os
from pathlib import Path

import yaml

from gpu_conformance import scratch
from gpu_conformance.errors import BadInput
from gpu_conformance.kube.api import Api, Authorization
from gpu_conformance.kube.credentials import ExecToken
from gpu_conformance.text import nearest

FIRST_ANSWER_SECONDS = 2.0


def connect(kubeconfig: Path, context: str | None = None) -> Api:
    """`kubeconfig` may be a list of files, as in KUBECONFIG. They are never written."""
    from kubernetes import client
    from kubernetes.config import kube_config

    merged = kube_config.KubeConfigMerger(str(kubeconfig)).config
    if merged is None:
        raise BadInput(f"the kubeconfig {kubeconfig} does not exist")
    names = [each["name"] for each in merged.value["contexts"]]
    if context and context not in names:
        raise BadInput(f"the kubeconfig {kubeconfig} has no context {context!r}; {nearest(context, names)}")
    loader = kube_config.KubeConfigLoader(merged, context, config_base_path=None, temp_file_path=str(scratch.folder()))
    named = loader.current_context["context"]
    cluster = merged["clusters"].get_with_name(named["cluster"]).value["cluster"]
    entry = merged.safe_get("users") and merged["users"].get_with_name(named.get("user"), safe=True)
    user = (entry and entry.value.get("user")) or {}
    token: Authorization | None = None
    if user.get("exec"):
        plugin = ExecToken(user["exec"], {"server": cluster["server"]}, Path(entry.path).parent)
        if plugin.gives_tokens():  # otherwise it gives a certificate, which the client loads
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
    """For a user's cluster, which must be named: never whatever happens to be current. Fails within seconds."""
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
