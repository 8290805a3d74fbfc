"""The files of a fake NVIDIA driver, which real node agents read on a fake node."""

from collections.abc import Iterator
from pathlib import Path

from gpu_conformance.fakenode import nvml
from gpu_conformance.fakenode.discovery import FEATURES
from gpu_conformance.fakenode.inventory import Hardware

ROOT = "/run/nvidia/driver"
_ROOT_IN_CONTAINERS = "/driver-root"
COPY = f"{FEATURES}/.driver"
"""Feature discovery mounts no other folder of the node. Unlike /run on kind, this one may also hold programs."""
KERNEL_FOLDERS = ("/proc/driver", "/sys/bus")
"""A container must see the fake driver's copies of these."""
ENVIRONMENT = {"FAKE_DRIVER": f"{_ROOT_IN_CONTAINERS}:{COPY}", "FAKE_DRIVER_MOUNTS": ":".join(KERNEL_FOLDERS)}
"""For the fake NVML library."""
READY = f"""\
NVIDIA_DRIVER_ROOT={ROOT}
NVIDIA_DEV_ROOT={ROOT}
DRIVER_ROOT_CTR_PATH={_ROOT_IN_CONTAINERS}
DEV_ROOT_CTR_PATH={_ROOT_IN_CONTAINERS}
"""
"""What gpu-operator's validator tells the device plugin about the driver."""
LIBRARY = Path("/opt/fake-driver/libnvidia-ml.so.1")
"""Where the image of each real agent has the fake NVML library."""
_PCI_CONFIG_BYTES = 256


def install(node_root: Path, hardware: Hardware) -> None:
    """Writes the files under a node's root folder. The table comes last, because its events wake the agents."""
    files = dict(_files(hardware)) | {"nvml": nvml.table(hardware)}
    for folder in folders(node_root):
        for place in KERNEL_FOLDERS:
            (folder / place.lstrip("/")).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write(folder / name, content)


def folders(node_root: Path) -> list[Path]:
    return [node_root / name.lstrip("/") for name in (ROOT, COPY)]


def device_files(folder: Path) -> list[Path]:
    """Returns the empty files in whose place a container runtime needs character devices."""
    return sorted((folder / "dev").rglob("nvidia*[0-9]"))


def write(path: Path, content: str | Path) -> None:
    """Replaces a file at once. A `Path` makes it a link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_name(f"{path.name}.draft")).unlink(missing_ok=True)
    if isinstance(content, Path):
        draft.symlink_to(content)
    else:
        draft.write_text(content)
        draft.chmod(0o755 if content.startswith("#!") else 0o644)
    draft.replace(path)


def _files(hardware: Hardware) -> Iterator[tuple[str, str | Path]]:
    yield f"usr/lib64/{LIBRARY.name}", LIBRARY
    yield f"usr/lib64/libcuda.so.{hardware.driver}", ""  # a CDI specification must list it
    yield "usr/bin/nvidia-smi", "#!/bin/bash\n"  # the DRA driver only waits until it can run this
    capabilities = ["config", "monitor"]
    for slot, card in enumerate(hardware.cards):
        yield f"dev/nvidia{slot}", ""
        for id in range(1, len(card.instances) + 1):
            capabilities += [f"gpu{slot}/gi{id}/access", f"gpu{slot}/gi{id}/ci0/access"]
        pci = {"vendor": "0x10de", "class": "0x030200", "device": "0x2330", "numa_node": nvml.numa_node(hardware, slot)}
        pci |= {"subsystem_vendor": "0x10de", "subsystem_device": "0x16c1", "resource": "0x0 0x0 0x0"}
        yield from ((f"sys/bus/pci/devices/{card.address}/{name}", f"{text}\n") for name, text in pci.items())
        yield f"sys/bus/pci/devices/{card.address}/config", "\0" * _PCI_CONFIG_BYTES
    minors = dict(enumerate(capabilities, 1))
    yield "proc/driver/nvidia-caps/mig-minors", "".join(f"{name} {minor}\n" for minor, name in minors.items())
    yield from ((f"dev/nvidia-caps/nvidia-cap{minor}", "") for minor in minors)
