"""The little of protobuf that the device plugin API needs: messages whose fields are strings or messages."""


def field(number: int, value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def flag(number: int) -> bytes:
    return _varint(number << 3) + b"\x01"


def values(message: bytes, number: int) -> list[bytes]:
    """Every length-delimited value of one field."""
    found, at = [], 0
    while at < len(message):
        tag, at = _read_varint(message, at)
        size, at = _read_varint(message, at)
        if tag & 7 == 2:
            if tag >> 3 == number:
                found.append(message[at : at + size])
            at += size
    return found


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number |= (message[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if message[at - 1] < 0x80:
            return number, at
