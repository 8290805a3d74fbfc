"""The certificates and kubeconfigs of one cluster."""

import base64
import json
import secrets
from pathlib import Path

from gpu_conformance.certificates import issue
from gpu_conformance.targets.embedded.addresses import API_PORT, BRIDGE


def write_credentials(folder: Path, relay_port: int) -> None:
    authority, proxy_authority = issue("gpu-conformance"), issue("front-proxy")
    identities = {
        "ca": authority,
        "server": issue("kube-apiserver", authority, hosts=["127.0.0.1", BRIDGE, "kubernetes.default.svc"]),
        "admin": issue("admin", authority, group="system:masters"),
        "accounts": issue("service-accounts", authority),
        "proxy-ca": proxy_authority,
        "proxy": issue("front-proxy-client", proxy_authority),
    }
    (folder / "pki").mkdir()
    for name, identity in identities.items():
        (folder / "pki" / f"{name}.crt").write_bytes(identity.certificate_pem)
        if identity not in (authority, proxy_authority):  # their certificates do not expire, so their keys are dropped
            (folder / "pki" / f"{name}.key").write_bytes(identity.key_pem)

    # A token is cheaper than a client certificate, which the API server verifies on every request.
    token = secrets.token_hex(32)
    (folder / "pki" / "token").write_text(token)
    (folder / "pki" / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")

    def data(name: str) -> str:
        return base64.b64encode((folder / "pki" / name).read_bytes()).decode()

    for file, address in {"kubeconfig": f"127.0.0.1:{relay_port}", "pki/inside.conf": f"{BRIDGE}:{API_PORT}"}.items():
        cluster = {"server": f"https://{address}", "certificate-authority-data": data("ca.crt")}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "embedded", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "embedded", "context": {"cluster": "embedded", "user": "admin"}}],
            "current-context": "embedded",
        }
        (folder / file).write_text(json.dumps(kubeconfig, indent=1))
