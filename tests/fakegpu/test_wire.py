"""The expected bytes follow protobuf's encoding: a tag of number and type, a length, and the value."""

import pytest

from gpu_conformance.fakegpu import wire


@pytest.mark.parametrize(
    ("encoded", "expected"),
    [
        (wire.field(2, "testing"), b"\x12\x07testing"),
        (wire.field(1, ""), b"\x0a\x00"),
        (wire.field(1, "é"), b"\x0a\x02\xc3\xa9"),
        (wire.field(16, b"x"), b"\x82\x01\x01x"),
        (wire.field(1, bytes(150)), b"\x0a\x96\x01" + bytes(150)),
        (wire.flag(2), b"\x10\x01"),
    ],
    ids=["text", "empty", "length in bytes", "long tag", "long length", "flag"],
)
def test_encoding(encoded, expected):
    assert encoded == expected


@pytest.mark.parametrize("size", [0, 1, 127, 128, 16383, 16384])
def test_a_value_of_any_length_is_read_back(size):
    value = b"\xff" * size

    assert wire.values(wire.field(1, value) + wire.field(1, "next"), 1) == [value, b"next"]


def test_other_fields_and_numbers_are_passed_over():
    number_300 = b"\x08\xac\x02"
    message = wire.field(2, "other") + number_300 + wire.field(1, "GPU-a") + wire.flag(3) + wire.field(1, "GPU-b")

    assert wire.values(message, 1) == [b"GPU-a", b"GPU-b"]
    assert wire.values(message, 3) == []


def test_a_message_inside_a_message_is_one_value():
    (inner,) = wire.values(wire.field(1, wire.field(1, "GPU-a") + wire.field(1, "GPU-b")), 1)

    assert wire.values(inner, 1) == [b"GPU-a", b"GPU-b"]
