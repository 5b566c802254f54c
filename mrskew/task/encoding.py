"""Quick equivalents of mrjob's protocols."""

import importlib
import json
from collections.abc import Callable, Iterable
from json.encoder import c_make_encoder, encode_basestring_ascii  # type: ignore[attr-defined]
from typing import Any

from mrjob import protocol as protocols
from mrjob.job import MRJob

Read = Callable[[bytes], tuple[Any, Any]]
Write = Callable[[Any, Any], bytes]
Pairs = Iterable[tuple[Any, Any]]

# mrjob's JSON protocols, and the library behind each. JSONProtocol is the first that is installed.
JSON_LIBRARIES = {
    protocols.UltraJSONProtocol: "ujson",
    protocols.RapidJSONProtocol: "rapidjson",
    protocols.SimpleJSONProtocol: "simplejson",
    protocols.StandardJSONProtocol: "json",
}

quoted: Callable[[str], str] = encode_basestring_ascii


def json_encoder(sort_keys: bool = False) -> Callable[[Any], str]:
    """json.dumps, without building a new encoder for each call."""
    encode = c_make_encoder(
        None, json.JSONEncoder().default, quoted, None, ": ", ", ", sort_keys, False, True
    )
    return lambda value: "".join(encode(value, 0))


to_json = json_encoder()


def protocol_class(method: Read | Write) -> type | None:
    """The class of the protocol that `method` belongs to, unless it is a function of the job's own."""
    owner = getattr(method, "__self__", None)
    return type(owner) if getattr(method, "__name__", "") in ("read", "write") and owner else None


def json_dumps_of(write: Write) -> Callable[[Any], str] | None:
    """How `write` encodes a key or a value, if it is one of mrjob's JSON protocols."""
    library = JSON_LIBRARIES.get(protocol_class(write))
    if not library:
        return None
    return to_json if library == "json" else importlib.import_module(library).dumps


def write_pairs(pairs: Pairs, write: Write, put: Callable[[bytes], object]) -> None:
    """Each pair is encoded before the next is asked for, since user code may change it then."""
    dumps = json_dumps_of(write)
    if not dumps:
        for key, value in pairs:
            put(write(key, value) + b"\n")
        return
    dump_text = quoted if dumps is to_json else dumps
    for key, value in pairs:
        key = dump_text(key) if type(key) is str else dumps(key)
        put(f"{key}\t{value if type(value) is int else dumps(value)}\n".encode())


def default_json_protocol() -> str:
    return protocols.JSONProtocol.__name__


def use_json_protocol(name: str) -> None:
    """Makes this process's jobs spell JSON as another machine's do."""
    MRJob.INTERNAL_PROTOCOL = MRJob.OUTPUT_PROTOCOL = protocols.JSONProtocol = getattr(protocols, name)
    protocols.JSONValueProtocol = getattr(protocols, name.replace("Protocol", "ValueProtocol"))
