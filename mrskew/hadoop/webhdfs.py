"""A cluster's files through WebHDFS where that reaches them: no JVM, and ranged reads for the sampler."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from ..common.files import InputFile, is_hidden
from ..common.log import log
from ..common.records import chunks
from ..errors import PathError
from .node import WebHdfsAddress, path_of
from .rest import Rest, default_user
from .shell import GLOB_CHARACTERS, HadoopShell
from .site import Site, webhdfs_urls


def connect(hadoop_bin: Sequence[str], site: Site, private_dir: str) -> HadoopShell:
    """Makes `private_dir`, over WebHDFS if the namenode and a datanode answer; returns what worked."""
    for url in webhdfs_urls(site):
        address = WebHdfsAddress(url, default_user(), ("", urlsplit(site["fs.defaultFS"]).netloc))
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

    def __init__(self, hadoop_bin: Sequence[str], address: WebHdfsAddress) -> None:
        super().__init__(hadoop_bin)
        self.address = address
        self.rest = Rest([address.url], address.user)

    def try_datanode(self, directory: str) -> None:
        with self.rest.client(directory) as (client, path):
            client.write(f"{path}/reachable", b"yes", overwrite=True)

    def files(self, pattern: str) -> list[InputFile] | None:
        if not self.address.serves(pattern) or GLOB_CHARACTERS.search(pattern):
            return super().files(pattern)
        status = self.rest.status(pattern)
        return list(self._files_under(pattern.rstrip("/"), status)) if status else None

    def exists(self, uri: str) -> bool:
        if not self.address.serves(uri):
            return super().exists(uri)
        return self.rest.status(uri) is not None

    def make_directory(self, uri: str, private: bool = False) -> None:
        if not self.address.serves(uri):
            return super().make_directory(uri, private)
        with self.rest.client(uri) as (client, path):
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
        with self.rest.client(uri) as (client, path), open(source, "rb") as file:
            client.write(path, chunks(file))

    def download(self, uri: str, prefix: str, directory: Path) -> None:
        if not self.address.serves(uri):
            return super().download(uri, prefix, directory)
        for name, _ in self.rest.entries(uri) if self.rest.status(uri) else ():
            if name.startswith(prefix):
                with self.open(f"{uri}/{name}") as source, open(directory / name, "wb") as file:
                    file.writelines(chunks(source))

    def move(self, uri: str, destination: str) -> None:
        if not self.address.serves(uri):
            return super().move(uri, destination)
        with self.rest.client(uri) as (client, path):
            client.rename(path, path_of(destination))

    def delete(self, uri: str) -> None:
        if not self.address.serves(uri):
            return super().delete(uri)
        self.rest.delete(uri)

    def open(self, uri: str) -> AbstractContextManager[BinaryIO]:
        return self.rest.open(uri) if self.address.serves(uri) else super().open(uri)

    def _files_under(self, uri: str, status: dict[str, Any]) -> Iterator[InputFile]:
        if status["type"] != "DIRECTORY":
            yield InputFile(uri, status["length"])
            return
        for name, entry in self.rest.entries(uri):
            if not is_hidden(name):
                yield from self._files_under(f"{uri}/{name}", entry)
