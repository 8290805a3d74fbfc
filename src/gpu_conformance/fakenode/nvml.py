"""The table of answers from which the fake NVML library describes a node's hardware. `nvml.c` has its format."""

import itertools
import struct
from collections.abc import Iterator

from gpu_conformance.devices import mig
from gpu_conformance.fakenode import layouts, products
from gpu_conformance.fakenode.inventory import CUDA, Card, Hardware

_MIB = 2**20
_FIRST_HANDLE = 0x100000  # Go takes a smaller pointer for a corrupt one
_BRAND_NVIDIA, _XID_EVENT, _NO_INSTANCE = 14, 8, 0xFFFFFFFF
_SAME_NUMA_NODE, _SAME_SYSTEM = 40, 50
_PROFILE_NUMBERS = {1: 0, 2: 1, 3: 2, 4: 3, 7: 4}
"""NVML's number for the MIG profile with each number of compute slices."""
_ONE_SLICE_DOUBLE_MEMORY = 9
Answers = Iterator[tuple[str, bytes]]


def table(hardware: Hardware) -> str:
    return "".join(f"{call}={answer.hex()}\n" for call, answer in _answers(hardware))


def numa_node(hardware: Hardware, slot: int) -> int:
    return 2 * slot // len(hardware.cards)


def _answers(hardware: Hardware) -> Answers:
    yield "events", _numbers(len(hardware.xids))
    for number, (slot, xid) in enumerate(hardware.xids):
        yield f"event {number}", struct.pack("3Q2I", _handle(slot), _XID_EVENT, xid, _NO_INSTANCE, _NO_INSTANCE)
    major, minor = map(int, CUDA.split("."))
    yield "nvmlSystemGetCudaDriverVersion", _numbers(1000 * major + 10 * minor)
    yield "nvmlSystemGetDriverVersion", hardware.driver.encode()
    yield "nvmlDeviceGetCount", _numbers(len(hardware.cards))
    for slot, card in enumerate(hardware.cards):
        yield from _card(hardware, slot, card)
    for first, second in itertools.permutations(range(len(hardware.cards)), 2):
        level = _SAME_NUMA_NODE if numa_node(hardware, first) == numa_node(hardware, second) else _SAME_SYSTEM
        yield f"nvmlDeviceGetTopologyCommonAncestor {_handle(first)} {_handle(second)}", _numbers(level)


def _device(handle: int, uuid: str, name: str, memory: int, *, is_instance: bool) -> Answers:
    yield f"nvmlDeviceGetHandleByUUID {uuid}", _pointer(handle)
    yield f"nvmlDeviceGetUUID {handle}", uuid.encode()
    yield f"nvmlDeviceGetName {handle}", name.encode()
    yield f"nvmlDeviceGetMemoryInfo {handle}", struct.pack("3Q", memory * _MIB, memory * _MIB, 0)
    yield f"nvmlDeviceIsMigDeviceHandle {handle}", _numbers(is_instance)


def _card(hardware: Hardware, slot: int, card: Card) -> Answers:
    handle, generation = _handle(slot), products.generation_of(hardware.product)
    yield f"nvmlDeviceGetHandleByIndex {slot}", _pointer(handle)
    yield from _device(handle, card.uuid, hardware.product, hardware.memory, is_instance=False)
    yield f"nvmlDeviceGetIndex {handle}", _numbers(slot)
    yield f"nvmlDeviceGetMinorNumber {handle}", _numbers(slot)
    yield f"nvmlDeviceGetBrand {handle}", _numbers(_BRAND_NVIDIA)
    yield f"nvmlDeviceGetArchitecture {handle}", _numbers(generation.nvml_number)
    yield f"nvmlDeviceGetCudaComputeCapability {handle}", _numbers(*generation.compute)
    yield f"nvmlDeviceGetSupportedEventTypes {handle}", struct.pack("Q", _XID_EVENT)
    place = (card.address.encode(), 0, int(card.bus.split(":")[1], 16), 0, 0x10DE, 0, card.bus.encode())
    yield f"nvmlDeviceGetPciInfo {handle}", struct.pack("16s5I32s", *place)
    if not generation.has_mig:
        return
    yield f"nvmlDeviceGetMigMode {handle}", _numbers(card.is_in_mig_mode, card.is_in_mig_mode)
    yield f"nvmlDeviceGetMaxMigDeviceCount {handle}", _numbers(len(card.instances))
    geometry = mig.GEOMETRIES[layouts.model_of(hardware)]
    for profile in geometry.values():
        number, facts = _number(profile), (profile.compute, len(profile.starts), *_engines(profile))
        answer = struct.pack("10IQ", number, 0, *facts, profile.memory)
        yield f"nvmlDeviceGetGpuInstanceProfileInfo {handle} {number}", answer
    for index, name in enumerate(card.instances):
        yield from _instance(hardware, slot, index, geometry[name])


def _instance(hardware: Hardware, slot: int, index: int, profile: mig.Profile) -> Answers:
    """One handle stands for the MIG device, its GPU instance and its only compute instance."""
    parent, handle, id = _handle(slot), _handle(slot) + index + 1, index + 1
    uuid, name = hardware.cards[slot].instance_uuid(index), f"{hardware.product} MIG {profile.name}"
    compute_number, place = _PROFILE_NUMBERS[profile.compute], (0, profile.size)
    yield f"nvmlDeviceGetMigDeviceHandleByIndex {parent} {index}", _pointer(handle)
    yield from _device(handle, uuid, name, profile.memory, is_instance=True)
    yield f"nvmlDeviceGetDeviceHandleFromMigDeviceHandle {handle}", _pointer(parent)
    attributes = struct.pack("8IQ", *_engines(profile), profile.compute, profile.compute, profile.memory)
    yield f"nvmlDeviceGetAttributes {handle}", attributes
    yield f"nvmlDeviceGetGpuInstanceId {handle}", _numbers(id)
    yield f"nvmlDeviceGetGpuInstanceById {parent} {id}", _pointer(handle)
    yield f"nvmlGpuInstanceGetInfo {handle}", struct.pack("Q4I", parent, id, _number(profile), *place)
    yield f"nvmlDeviceGetComputeInstanceId {handle}", _numbers(0)
    yield f"nvmlGpuInstanceGetComputeInstanceById {handle} 0", _pointer(handle)
    yield f"nvmlComputeInstanceGetInfo {handle}", struct.pack("2Q4I", parent, handle, 0, compute_number, *place)
    compute_profile = _numbers(compute_number, profile.compute, 1, *_engines(profile))
    yield f"nvmlGpuInstanceGetComputeInstanceProfileInfo {handle} {compute_number} 0", compute_profile


def _engines(profile: mig.Profile) -> list[int]:
    return [*products.engines(profile).values()]


def _number(profile: mig.Profile) -> int:
    return _ONE_SLICE_DOUBLE_MEMORY if (profile.compute, profile.size) == (1, 2) else _PROFILE_NUMBERS[profile.compute]


def _handle(slot: int) -> int:
    return _FIRST_HANDLE + 16 * slot


def _pointer(handle: int) -> bytes:
    return struct.pack("Q", handle)


def _numbers(*numbers: int) -> bytes:
    return struct.pack(f"{len(numbers)}I", *numbers)
