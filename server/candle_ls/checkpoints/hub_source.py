"""The parts of hf://org/name[@revision][/file]."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from .model import CheckpointError
from .shards import stays_inside

COMMIT = re.compile(r"[0-9a-f]{40}")

_NAME = r"\w[\w.-]{0,95}"
_SOURCE = re.compile(
    rf"hf://(?P<repository>{_NAME}(?:/{_NAME}|(?!/)))"
    r"(?:@(?P<revision>refs/(?:pr|convert|heads|tags)/[^/]+|[^/]+))?"
    r"(?:/(?P<path>.+))?",
    re.ASCII,
)


class HubSource(NamedTuple):
    repository: str
    revision: str
    path: str  # a file or a folder; empty for the top folder

    @property
    def name(self) -> str:
        return f"{self.repository}/{self.path}" if self.path else self.repository

    @property
    def folder_name(self) -> str:
        return "models--" + self.repository.replace("/", "--")


def parse_source(text: str) -> HubSource:
    if found := _SOURCE.fullmatch(text.removesuffix("/")):
        source = HubSource(found["repository"], unquote(found["revision"] or "main"), found["path"] or "")
        # The Hub forbids these pairs in a name, and `--` would make two names share a folder.
        if not re.search(r"--|\.\.", source.repository) and stays_inside(f"{source.revision}/{source.name}"):
            return source
    raise CheckpointError("not of the form hf://org/name[@revision][/file]")
