"""The parts of hf://org/name[@revision][/file]."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from ..model import CheckpointError
from ..shards import stays_inside

COMMIT = re.compile(r"[0-9a-f]{40}")

_NAME = r"\w[\w.-]{0,95}"
_SOURCE = re.compile(
    rf"hf://(?:models/)?(?P<repository>{_NAME}(?:/{_NAME}|(?!/)))"
    r"(?:@(?P<revision>refs/(?:pr|convert|heads|tags)/[^/]+|[^/]+))?"
    r"(?:/(?P<path>.+))?",
    re.ASCII,
)
_HOSTS = ("huggingface.co", "www.huggingface.co", "hf.co")
_PAGE = re.compile(
    rf"/(?!datasets/|spaces/)(?P<repository>{_NAME}(?:/{_NAME})??)"
    r"(?:/(?:tree|blob|resolve|raw)/(?P<revision>refs/(?:pr|convert)/[^/]+|[^/]+)(?P<path>/.+)?)?",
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


def source_of_url(url: str) -> str:
    """The hf:// name of a model's page on the Hub, or of one of its folders or files."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise CheckpointError(f"{url} is not a valid address") from None
    page = _PAGE.fullmatch(parts.path.removesuffix("/"))
    if parts.hostname not in _HOSTS or page is None:
        raise CheckpointError(f"{url} is not the address of a model on the Hugging Face Hub")
    revision = unquote(page["revision"] or "main")
    if not revision.startswith("refs/"):
        revision = quote(revision, safe="")
    at_revision = "" if revision == "main" else f"@{revision}"
    return f"hf://{page['repository']}{at_revision}{unquote(page['path'] or '')}"


def parse_source(text: str) -> HubSource:
    if found := _SOURCE.fullmatch(text.removesuffix("/")):
        source = HubSource(found["repository"], unquote(found["revision"] or "main"), found["path"] or "")
        # The Hub forbids these pairs in a name, and `--` would make two names share a folder.
        if not re.search(r"--|\.\.", source.repository) and stays_inside(f"{source.revision}/{source.name}"):
            return source
    raise CheckpointError("not of the form hf://org/name[@revision][/file]")
