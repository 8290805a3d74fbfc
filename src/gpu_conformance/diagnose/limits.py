"""Limits on the input. Each is higher than a bundle from 1,000 nodes needs."""

MIB = 1 << 20
FILE_BYTES = 512 * MIB
TOTAL_BYTES = 16 * 1024 * MIB
FILES = 200_000
ARCHIVE_DEPTH = 4
DOCUMENT_DEPTH = 100
ALIAS_VALUES = 1_000_000
ALIAS_BYTES = 16 * MIB
# Text compresses about 100 times at most. An archive far beyond that is refused long before it reaches TOTAL_BYTES.
EXPANSION = 500
EXPANSION_FREE_BYTES = 256 * MIB
