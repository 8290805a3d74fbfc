"""What a run's results depend on, apart from the releases and the cases, which its report lists."""

import hashlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.adapter.registry import adapters, controllers
from gpu_conformance.deployment.plan import Request
from gpu_conformance.layout import DATA, MANIFESTS
from gpu_conformance.qualify.runs import Selection
from gpu_conformance.settings import Settings
from gpu_conformance.sources import store, tools
from gpu_conformance.targets.base import LocalTarget
from gpu_conformance.targets.kind import docker

_PLACES = {"components": True, "mirror": True, "site": {"queues", "jobs", "variables"}, "images": {"pull_secret_file"}}
"""The settings that say where something is. What is found there is compared instead, so a checkout may move."""
_SCRYPT_COST = 2**14


@dataclass(frozen=True)
class Inputs:
    """Each key is the name that a message gives to the input."""

    shown: dict[str, str]
    digests: dict[str, str]
    private: dict[str, str]
    """The digests of inputs that may hold a secret. They are stored only as `sealed` returns them."""

    @classmethod
    def of(cls, request: Request, target: type[LocalTarget], selection: Selection) -> "Inputs":
        shown = {
            "the target": f"{target.name} on {target.architecture()}",
            "Kubernetes": _kubernetes(target, request.settings),
            "the stack": ",".join(request.stack.versions),
            **selection.options,
        }
        settings = request.settings.model_dump(exclude=_PLACES)  # type: ignore[arg-type]
        settings["waivers"] = [(waiver, waiver.has_expired) for waiver in request.waivers]
        digests = {f"the setting {key}": _digest(value) for key, value in settings.items()}
        digests["the suite's code and checks"] = _digest([_contents(place) for place in _places_of_the_suite()])
        digests["your own checks"] = _digest(sorted(store.sha256(Path(file)) for file in selection.own_files))
        values = {name: request.values_of(name) for name in (*request.stack.versions, *controllers())}
        private = {f"the Helm values of {name}": own.digest for name, own in values.items() if own.are_given}
        if manifests := request.site_files.manifests:
            private["the site's files"] = _digest([manifest.obj for manifest in manifests])
        return cls(shown, digests, private)

    def sealed(self, salt: str) -> "Inputs":
        """Reports are published. A slow, salted hash makes it costly to test guesses at a secret against one."""
        private = {
            key: hashlib.scrypt(digest.encode(), salt=salt.encode(), n=_SCRYPT_COST, r=8, p=5, dklen=32).hex()
            for key, digest in self.private.items()
        }
        return replace(self, private=private)

    def differences(self, now: "Inputs") -> list[str]:
        """Names what is different `now`. Both must be sealed with the same salt."""
        old, new = self.shown, now.shown
        shown = [f"{key} ({old.get(key, 'unset')}, now {new.get(key, 'unset')})" for key in _unequal(old, new)]
        return [*shown, *_unequal(self.private, now.private), *_unequal(self.digests, now.digests)]


def _unequal(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def _kubernetes(target: type[LocalTarget], settings: Settings) -> str:
    """Identifies what would run. A minor version, or an image's tag, can stand for another release tomorrow."""
    if target.name == "kind":
        image_id = docker.ensure(target.images(settings)[0], settings.limits)
        return f"{settings.kubernetes or tools.DEFAULT_KUBERNETES} in the image {image_id[:19]}"
    server = tools.kubernetes_servers(settings.kubernetes) / "kube-apiserver"
    return commands.run([server, "--version"], seconds=60).split()[-1]


def _places_of_the_suite() -> Iterable[Path]:
    """The adapters' packages are the suite's own, and those of any schedulers that the user added."""
    for package in sorted({adapter.__module__.partition(".")[0] for adapter in adapters().values()}):
        module = sys.modules[package]
        yield from map(Path, getattr(module, "__path__", None) or [str(module.__file__)])
    yield from (DATA / "suites", MANIFESTS, DATA / "kind-configs", DATA / "pytest.ini", DATA / "conftest.py")


def _contents(place: Path) -> list[tuple[str, str]]:
    files = sorted(file for file in (place, *place.rglob("*")) if file.is_file())
    names = {file: file.relative_to(place) for file in files}
    return [
        (str(name), store.sha256(file))
        for file, name in names.items()
        if not any(part == "__pycache__" or part.startswith(".") for part in name.parts)
    ]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
