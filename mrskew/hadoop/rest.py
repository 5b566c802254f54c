"""Requests to WebHDFS through the hdfs library: sessions, errors, and the operations that it lacks."""

import getpass
import logging
import os
import posixpath
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import requests
import urllib3
from hdfs import HdfsError, InsecureClient
from hdfs.client import _Request

from ..errors import MrskewError, PathError
from .node import path_of

CONNECT_SECONDS, READ_SECONDS = 5, 120
_FAILURES = (HdfsError, requests.RequestException, urllib3.exceptions.HTTPError)

logging.getLogger("hdfs").addHandler(logging.NullHandler())


def default_user() -> str:
    return os.environ.get("HADOOP_USER_NAME") or getpass.getuser()


class Rest:
    """`urls` are the namenodes of one file system, of which the active one answers. No `user` is Kerberos."""

    def __init__(self, urls: Sequence[str], user: str | None) -> None:
        self.urls, self._user = urls, user
        self._connections: dict[tuple[int, int], tuple[Any, requests.Session]] = {}

    @property
    def session(self) -> requests.Session:
        return self._connection()[1]

    @contextmanager
    def client(self, uri: str) -> Iterator[tuple[Any, str]]:
        """The hdfs library's client, and the path to give it."""
        with explained(uri):
            yield self._connection()[0], path_of(uri)

    def call(self, method: str, operation: str, uri: str, **parameters: object) -> requests.Response:
        with self.client(uri) as (client, path):
            return _Request(method, allow_redirects=False).to_method(operation)(client, path, **parameters)

    def status(self, uri: str) -> dict[str, Any] | None:
        """None if nothing is there."""
        with self.client(uri) as (client, path):
            try:
                return client.status(path)
            except HdfsError as error:
                if error.exception != "FileNotFoundException":
                    raise
                return None

    def entries(self, uri: str) -> list[tuple[str, dict[str, Any]]]:
        """The name and the status of all that is in a directory."""
        with self.client(uri) as (client, path):
            return client.list(path, status=True)

    def delete(self, uri: str) -> None:
        with self.client(uri) as (client, path):
            client.delete(path, recursive=True)

    @contextmanager
    def open(self, uri: str, offset: int = 0, length: int | None = None) -> Iterator[BinaryIO]:
        with self.client(uri) as (client, path), client.read(path, offset, length) as reply:
            yield reply

    def read(self, uri: str, offset: int, length: int) -> bytes:
        with self.open(uri, offset, length) as reply:
            return reply.read()

    def _connection(self) -> tuple[Any, requests.Session]:
        owner = os.getpid(), threading.get_ident()  # neither a fork nor a thread may share connections
        if owner not in self._connections:
            session = requests.Session()
            session.trust_env = False  # Hadoop's own client would not go through $http_proxy either
            session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
            url, options = (
                ";".join(self.urls),
                {"timeout": (CONNECT_SECONDS, READ_SECONDS), "session": session},
            )
            client = InsecureClient(url, self._user, **options) if self._user else _kerberos(url, options)
            client.resolve = posixpath.normpath  # its own would expand #LATEST in a name
            self._connections[owner] = client, session
        return self._connections[owner]


@contextmanager
def explained(subject: str) -> Iterator[None]:
    """Turns a failed request into one line about `subject`, without the token that its URL may hold."""
    try:
        yield
    except _FAILURES as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        # Such as "HTTPConnectionPool(host='a', port=1): Max retries ... [Errno 111] Connection refused"))".
        if found := re.search(r"host='([^']+)', port=(\d+).*\[Errno -?\d+\] ([\w ]+)", reason):
            reason = f"cannot reach {found[1]}:{found[2]} ({found[3]})"
        raise PathError(f"{subject}: " + re.sub(r"(?<=delegation=)[\w-]+", "...", reason)) from None


def _kerberos(url: str, options: dict[str, Any]) -> Any:
    try:
        from hdfs.ext.kerberos import KerberosClient
    except ImportError:
        raise MrskewError("Kerberos needs the requests-kerberos package: pip install '.[kerberos]'") from None
    return KerberosClient(url, **options)
