"""Quick equivalents of mrjob's protocols."""

import json
from collections.abc import Callable
from json.encoder import c_make_encoder, encode_basestring_ascii  # type: ignore[attr-defined]
from typing import Any

from mrjob.protocol import StandardJSONProtocol

Read = Callable[[bytes], tuple[Any, Any]]
Write = Callable[[Any, Any], bytes]


def json_encoder(item_separator: str = ", ", sort_keys: bool = False) -> Callable[[Any], str]:
    """json.dumps, without building a new encoder for each call."""
    refuse = json.JSONEncoder().default
    encode = c_make_encoder(
        None, refuse, encode_basestring_ascii, None, ": ", item_separator, sort_keys, False, True
    )
    return lambda value: "".join(encode(value, 0))


to_json = json_encoder()


def protocol_class(method: Read | Write) -> type | None:
    """The class of the protocol that `method` belongs to, unless it is a function of the job's own."""
    owner = getattr(method, "__self__", None)
    return type(owner) if getattr(method, "__name__", "") in ("read", "write") and owner else None


def line_writer(write: Write) -> Write:
    """`write` with the line end added."""
    if protocol_class(write) is StandardJSONProtocol:
        return lambda key, value: f"{to_json(key)}\t{to_json(value)}\n".encode()
    return lambda key, value: write(key, value) + b"\n"
