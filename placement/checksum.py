"""HDFS's file checksum, worked out as the bytes go by: an MD5 of each block's MD5 of its chunks' CRCs."""

import struct
import zlib
from collections.abc import Callable
from hashlib import md5

import google_crc32c

from mrskew.errors import MrskewError

_CRCS: dict[int, Callable[[bytes], int]] = {1: zlib.crc32, 2: google_crc32c.value}  # by Hadoop's numbers


class Checksum:
    def __init__(self, kind: int, chunk_size: int, block_size: int) -> None:
        if kind not in _CRCS:
            raise MrskewError("this HDFS keeps no checksums (dfs.checksum.type), so nothing can be verified")
        self._crc, self._chunk_size, self._block_size = _CRCS[kind], chunk_size, block_size
        self._blocks: list[bytes] = []
        self._block, self._size = md5(usedforsecurity=False), 0

    def update(self, data: bytes) -> None:
        """`data` lies within one block. Only the last of all may end within a chunk."""
        whole, rest = divmod(len(data), self._chunk_size)
        chunks = struct.unpack(f"{self._chunk_size}s" * whole + f"{rest}s" * bool(rest), data)
        self._block.update(struct.pack(f">{len(chunks)}I", *map(self._crc, chunks)))
        self._size += len(data)
        if self._size % self._block_size == 0:
            self._blocks.append(self._block.digest())
            self._block = md5(usedforsecurity=False)

    def agrees_with(self, reported: str) -> bool:
        """Takes the `bytes` of a GETFILECHECKSUM reply."""
        digests = b"".join(self._blocks) + (self._block.digest() if self._size % self._block_size else b"")
        # Hadoop digests the whole of a buffer that doubles as it fills, the zeros at its end too.
        padded = digests.ljust(max(32, 1 << (len(digests) - 1).bit_length()), b"\0")
        return md5(padded, usedforsecurity=False).hexdigest() == reported[24:56]
