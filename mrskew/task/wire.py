"""The lines that cross the shuffle: LABEL KEY <tab> VALUE,VALUE,... [<tab> KEY AS FIRST WRITTEN].

A codec carries keys and values so that a reducer sees exactly what the job's own protocol would have
delivered. Wire text is handled as Latin-1, one character to a byte.
"""

import io
import json
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from mrjob import protocol as protocols

from .buffer import Groups, Key
from .encoding import Read, Write, json_encoder, protocol_class, to_json
from .feed import Pairs

LABEL_WIDTH = 3
_LINE_VALUES = 2048
_LINE_BYTES = 1 << 17
_JSON_PROTOCOLS = (
    protocols.StandardJSONProtocol,
    protocols.SimpleJSONProtocol,
    protocols.RapidJSONProtocol,
    protocols.UltraJSONProtocol,
)
_SCALARS = frozenset({str, int, float, bool, type(None)})

# A key's wire text, the key as user code sees it, and its values.
Group = tuple[str, Any, Iterator[Any]]
# Is shown each block's keys, as wire text, and the number of values on each line.
Meter = Callable[[list[str], Iterable[int]], None]

_compact_json = json_encoder(",")
_sorted_json = json_encoder(sort_keys=True)


class Codec(ABC):
    # Whether the first field of a line is known to be its key, and nothing else.
    is_keyed = True

    def __init__(self, read: Read, write: Write, sort_values: bool) -> None:
        self.read, self.write, self.sort_values = read, write, sort_values

    @abstractmethod
    def pack(self, pairs: Pairs) -> Pairs:
        """The user's pairs, ready for `buffer.grouped`."""

    @abstractmethod
    def pack_lines(self, lines: Iterable[bytes]) -> Pairs:
        """Lines in the job's protocol, ready for `buffer.grouped`."""

    @abstractmethod
    def key_text(self, key: Key) -> str:
        """A buffered key's name on the wire and in plans. It is the same in every process."""

    @abstractmethod
    def unpack(self, key: Key, values: list[Any]) -> list[Any]:
        """Buffered values as user code will see them, in the same order."""

    @abstractmethod
    def reopen(self, groups: Groups, in_order: bool) -> Iterator[tuple[Any, Iterable[Any]]]:
        """A buffer's groups as user code will see them."""

    @abstractmethod
    def _sortable(self, value: Any) -> str:
        """One value's text, which sorts as the job's protocol's would."""

    @abstractmethod
    def _groups(self, blocks: Iterator[tuple[list[str], list[str], list[list[Any]]]]) -> Iterator[Group]: ...

    def snapshot(self, value: Any) -> bytes:
        return to_json(value).encode()

    def spelling(self, key: Key, text: str) -> str:
        """The optional last field of a key's lines."""
        return ""

    def round_trip(self, key: Any, value: Any) -> Any:
        return self.read(self.write(key, value))[1]

    def same_key(self, yielded: Any, given: Any) -> bool:
        """Whether a key that user code yielded would reach the same group as the key that it was given."""
        return bool(yielded == given)

    def payloads(self, values: list[Any]) -> Iterable[str]:
        """The second field of each line that it takes to carry `values`."""
        if self.sort_values:
            return map(self._sortable, values)  # one to a line, for the shuffle to sort
        if len(values) <= _LINE_VALUES:
            payload = _joined(values)
            if len(payload) <= _LINE_BYTES or len(values) == 1:
                return (payload,)
        size = min(_LINE_VALUES, max(1, len(values) // 4))
        pieces = (values[start : start + size] for start in range(0, len(values), size))
        return chain.from_iterable(map(self.payloads, pieces))

    def groups(self, blocks: Iterable[bytes], meter: Meter) -> Iterator[Group]:
        """Reads sorted wire lines. A key's values are decoded a block at a time, however many it has."""

        def decode(block: bytes) -> tuple[list[str], list[str], list[list[Any]]]:
            rows = [line.split("\t") for line in block.decode("latin-1").removesuffix("\n").split("\n")]
            texts = [row[0][LABEL_WIDTH:] for row in rows]
            # Hadoop ends a line with a tab when it sorts on both fields.
            spellings = [row[2] if len(row) > 2 and row[2] else text for row, text in zip(rows, texts)]
            values = json.loads("[[" + "],[".join(map(itemgetter(1), rows)) + "]]")
            meter(texts, map(len, values))
            return texts, spellings, values

        return self._groups(map(decode, blocks))


def _joined(values: list[Any]) -> str:
    if bytes not in set(map(type, values)):
        return _compact_json(values)[1:-1]
    return ",".join([value.decode() if type(value) is bytes else to_json(value) for value in values])


class JsonCodec(Codec):
    """For mrjob's JSON protocols. Keys get one spelling, whichever JSON library a node has."""

    def __init__(self, read: Read, write: Write, sort_values: bool) -> None:
        super().__init__(read, write, sort_values)
        self._is_standard = protocol_class(write) is protocols.StandardJSONProtocol

    def snapshot(self, value: Any) -> bytes:
        if self._is_standard:
            return to_json(value).encode()
        # The libraries differ in what they make of a Decimal or a named tuple, so ask the job's own.
        return self.write(0, value)[len(b"0\t") :]

    def pack(self, pairs: Pairs) -> Pairs:
        return pairs

    def pack_lines(self, lines: Iterable[bytes]) -> Pairs:
        return map(self.read, lines)

    def key_text(self, key: Key) -> str:
        if not isinstance(key, bytes):
            return to_json(key)
        if self._is_standard and b"{" not in key:
            return key.decode()
        return _sorted_json(json.loads(key))

    def spelling(self, key: Key, text: str) -> str:
        # Equal dicts must meet whatever their order, yet come out in the order that the mapper gave.
        if isinstance(key, bytes) and b"{" in key and (written := key.decode()) != text:
            return "\t" + written
        return ""

    def same_key(self, yielded: Any, given: Any) -> bool:
        return self.key_text(self.snapshot(yielded)) == self.key_text(self.snapshot(given))

    def round_trip(self, key: Any, value: Any) -> Any:
        return value if type(value) in _SCALARS else json.loads(self.snapshot(value).decode())

    def unpack(self, key: Key, values: list[Any]) -> list[Any]:
        return json.loads(f"[{_joined(values)}]") if bytes in set(map(type, values)) else values

    def reopen(self, groups: Groups, in_order: bool) -> Iterator[tuple[Any, Iterable[Any]]]:
        for key in sorted(groups, key=self.key_text) if in_order else groups:
            values = sorted(groups[key], key=self._sortable) if self.sort_values else groups[key]
            yield json.loads(key) if isinstance(key, bytes) else key, self.unpack(key, values)

    def _sortable(self, value: Any) -> str:
        return (value if type(value) is bytes else self.snapshot(value)).decode()

    def _groups(self, blocks: Iterator[tuple[list[str], list[str], list[list[Any]]]]) -> Iterator[Group]:
        rows = chain.from_iterable(
            zip(texts, json.loads("[" + ",".join(spellings) + "]"), values)
            for texts, spellings, values in blocks
        )
        for text, lines in groupby(rows, itemgetter(0)):
            _, key, first = next(lines)
            yield text, key, chain(first, chain.from_iterable(map(itemgetter(2), lines)))  # noqa: B031


class ProtocolCodec(Codec):
    """For any other protocol. As on Hadoop, the key is a line's first field; the value here is the rest."""

    def __init__(self, read: Read, write: Write, sort_values: bool) -> None:
        super().__init__(read, write, sort_values)
        kind = protocol_class(read)
        # The read method that mrjob's pickle, repr and JSON protocols share splits at the first tab.
        keyed_readers = (
            protocols.PickleProtocol.read,
            protocols.TextProtocol.read,
            protocols.BytesProtocol.read,
        )
        self.is_keyed = getattr(kind, "read", None) in keyed_readers
        if kind is protocols.PickleProtocol is protocol_class(write):
            self.write = lambda key, value: _pickled_key(key) + b"\t" + write(None, value).partition(b"\t")[2]

    def pack(self, pairs: Pairs) -> Pairs:
        write = self.write
        return self.pack_lines(
            line for key, value in pairs for line in (write(key, value) + b"\n").splitlines()
        )

    def pack_lines(self, lines: Iterable[bytes]) -> Pairs:
        for line in lines:
            key, tab, value = line.decode("latin-1").partition("\t")
            yield key, tab + value

    def key_text(self, key: Key) -> str:
        return str(key)

    def unpack(self, key: Key, values: list[Any]) -> list[Any]:
        return [self.read(f"{key!s}{value}".encode("latin-1"))[1] for value in values]

    def reopen(self, groups: Groups, in_order: bool) -> Iterator[tuple[Any, Iterable[Any]]]:
        rows = (
            (str(key), sorted(groups[key]) if self.sort_values else groups[key]) for key in sorted(groups)
        )
        return (group[1:] for group in self._regrouped(rows))

    def _sortable(self, value: Any) -> str:
        return f'"{value.encode("latin-1").hex()}"'

    def _groups(self, blocks: Iterator[tuple[list[str], list[str], list[list[Any]]]]) -> Iterator[Group]:
        rows: Iterable[tuple[str, list[str]]]
        rows = chain.from_iterable(zip(texts, values) for texts, _, values in blocks)
        if self.sort_values:
            rows = ((text, [bytes.fromhex(value).decode("latin-1")]) for text, (value,) in rows)
        return self._regrouped(rows)

    def _regrouped(self, rows: Iterable[tuple[str, list[str]]]) -> Iterator[Group]:
        read = self.read
        records = ((text, *read((text + rest).encode("latin-1"))) for text, rests in rows for rest in rests)
        # Where the key may be anywhere in the line, do as mrjob does: group neighbours whose keys are equal.
        for _, group in groupby(records, itemgetter(0 if self.is_keyed else 1)):
            text, key, first = next(group)
            yield text, key, chain((first,), map(itemgetter(2), group))  # noqa: B031


def _pickled_key(key: Any) -> bytes:
    """PickleProtocol's encoding without the memo, which would tell equal keys apart by identity."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, protocol=4)
    pickler.fast = True
    pickler.dump(key)
    return buffer.getvalue().decode("latin-1").encode("unicode_escape")


def codec_for(read: Read, write: Write, sort_values: bool = False) -> Codec:
    is_json = protocol_class(read) in _JSON_PROTOCOLS and protocol_class(read) is protocol_class(write)
    return (JsonCodec if is_json else ProtocolCodec)(read, write, sort_values)


def shuffle_codec(job: Any, step_num: int) -> Codec:
    """The codec between a step's mappers and its reducers."""
    read = job.pick_protocols(step_num, "reducer")[0]
    if "mapper" in job.steps()[step_num].description(step_num):
        write = job.pick_protocols(step_num, "mapper")[1]
    else:
        write = getattr(read, "__self__", job.internal_protocol()).write
    return codec_for(read, write, bool(job.sort_values()))
