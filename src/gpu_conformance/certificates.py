"""Throwaway certificates and SSH keys for one cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import trustme
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat


@dataclass(frozen=True)
class Identity:
    certificate_pem: bytes
    key_pem: bytes


def issue(name: str, by: Identity | None = None, *, group: str = "", hosts: Sequence[str] = ()) -> Identity:
    """Returns a server and client certificate signed `by` a certificate authority or, without one, a new authority."""
    if by is None:
        authority = trustme.CA(path_length=0, organization_name=name)
        return Identity(authority.cert_pem.bytes(), authority.private_key_pem.bytes())
    leaf = trustme.CA.from_pem(by.certificate_pem, by.key_pem).issue_cert(
        *(hosts or [name]),  # Go rejects an empty list of subject alternative names
        common_name=name,
        organization_name=group or name,
        not_after=datetime.now(UTC) + timedelta(days=90),
    )
    return Identity(leaf.cert_chain_pems[0].bytes(), leaf.private_key_pem.bytes())


def ssh_key() -> dict[str, str]:
    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return {"private": private.decode(), "public": public.decode()}
