"""A cluster's files through WebHDFS where that reaches them: no JVM, and ranged reads for the sampler."""

import getpass
import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import requests
import urllib3
from hdfs import HdfsError, InsecureClient

from ..errors import PathError
from ..files import InputFile, is_hidden
from ..log import log
from ..records import chunks
from .node import WebHdfsAddress, path_of
from .shell import GLOB_CHARACTERS, HadoopShell
from .site import Site, webhdfs_urls

_CONNECT_SECONDS, _READ_SECONDS = 5, 120
_FAILURES = (HdfsError, requests.RequestException, urllib3.exceptions.HTTPError)

logging.getLogger("hdfs").addHandler(logging.NullHandler())


def connect(hadoop_bin: Sequence[str], site: Site, private_dir: str) -> HadoopShell:
    """Makes `private_dir`, over WebHDFS if the namenode and a datanode answer; returns what worked."""
    user = os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
    for url in webhdfs_urls(site):
        address = WebHdfsAddress(url, user, ("", urlsplit(site["fs.defaultFS"]).netloc))
        if address.serves(private_dir):
            try:
                web = WebHdfs(hadoop_bin, address)
                web.make_directory(private_dir, private=True)
                web.try_datanode(private_dir)
                return web
            except PathError as error:
                log.debug("Not using WebHDFS at %s: %s", url, error)
    shell = HadoopShell(hadoop_bin)
    shell.make_directory(private_dir, private=True)
    return shell


class WebHdfs(HadoopShell):
    """Leaves globs, and paths on other file systems, to the shell."""

    max_probes = 4096

    def __init__(self, hadoop_bin: Sequence[str], address: WebHdfsAddress) -> None:
        super().__init__(hadoop_bin)
        self.address = address
        self._clients: dict[tuple[int, int], Any] = {}

    def try_datanode(self, directory: str) -> None:
        with self._client(directory) as (client, path):
            client.write(f"{path}/reachable", b"yes", overwrite=True)

    def files(self, pattern: str) -> list[InputFile] | None:
        if not self.address.serves(pattern) or GLOB_CHARACTERS.search(pattern):
            return super().files(pattern)
        with self._client(pattern) as (client, path):
            status = client.status(path, strict=False)
            return list(self._files_under(pattern.rstrip("/"), status)) if status else None

    def exists(self, uri: str) -> bool:
        if not self.address.serves(uri):
            return super().exists(uri)
        with self._client(uri) as (client, path):
            return client.status(path, strict=False) is not None

    def make_directory(self, uri: str, private: bool = False) -> None:
        if not self.address.serves(uri):
            return super().make_directory(uri, private)
        with self._client(uri) as (client, path):
            client.makedirs(path)
            if private:
                client.set_permission(path, "700")

    def upload(self, source: Path, uri: str) -> None:
        if not self.address.serves(uri):
            return super().upload(source, uri)
        if source.is_dir():
            self.make_directory(uri)
            for entry in source.iterdir():
                self.upload(entry, f"{uri}/{entry.name}")
            return
        with self._client(uri) as (client, path), open(source, "rb") as file:
            client.write(path, chunks(file))

    def download(self, uri: str, prefix: str, directory: Path) -> None:
        if not self.address.serves(uri):
            return super().download(uri, prefix, directory)
        with self._client(uri) as (client, path):
            names = client.list(path) if client.status(path, strict=False) else []
        for name in names:
            if name.startswith(prefix):
                with self.open(f"{uri}/{name}") as source, open(directory / name, "wb") as file:
                    file.writelines(chunks(source))

    def move(self, uri: str, destination: str) -> None:
        if not self.address.serves(uri):
            return super().move(uri, destination)
        with self._client(uri) as (client, path):
            client.rename(path, path_of(destination))

    def delete(self, uri: str) -> None:
        if not self.address.serves(uri):
            return super().delete(uri)
        with self._client(uri) as (client, path):
            client.delete(path, recursive=True)

    @contextmanager
    def open(self, uri: str) -> Iterator[BinaryIO]:
        if not self.address.serves(uri):
            with super().open(uri) as stream:
                yield stream
            return
        with self._client(uri) as (client, path), client.read(path) as reply:
            yield reply

    def read(self, uri: str, offset: int, length: int) -> bytes:
        with self._client(uri) as (client, path), client.read(path, offset, length) as reply:
            return reply.read()

    def _files_under(self, uri: str, status: dict[str, Any]) -> Iterator[InputFile]:
        if status["type"] != "DIRECTORY":
            yield InputFile(uri, status["length"])
            return
        with self._client(uri) as (client, path):
            entries = client.list(path, status=True)
        for name, entry in entries:
            if not is_hidden(name):
                yield from self._files_under(f"{uri}/{name}", entry)

    @contextmanager
    def _client(self, uri: str) -> Iterator[tuple[Any, str]]:
        owner = os.getpid(), threading.get_ident()  # neither a fork nor a thread may share connections
        if owner not in self._clients:
            session = requests.Session()
            session.trust_env = False  # Hadoop's own client would not go through $http_proxy either
            timeout = _CONNECT_SECONDS, _READ_SECONDS
            self._clients[owner] = InsecureClient(
                self.address.url, self.address.user, timeout=timeout, session=session
            )
        try:
            yield self._clients[owner], path_of(uri)
        except _FAILURES as error:
            raise PathError(f"{uri}: {str(error).splitlines()[0]}") from None
