"""Opens a cluster from a kubeconfig, with the Kubernetes client's credentials and transport."""

from pathlib import Path

from gpu_conformance.cluster.api import Api


def connect(kubeconfig: Path, context: str | None = None) -> Api:
    from kubernetes import client, config

    configuration = client.Configuration()
    config.load_kube_config(str(kubeconfig), context, configuration, persist_config=False)
    configuration.connection_pool_maxsize = 64
    configuration.no_proxy = ",".join(filter(None, [configuration.no_proxy, "127.0.0.1", "localhost"]))
    pool = client.ApiClient(configuration).rest_client.pool_manager
    return Api(configuration.host, pool, lambda: configuration.get_api_key_with_prefix("BearerToken"))
