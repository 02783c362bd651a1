"""Which candle a package is built with, and whether it is a release that the catalog was proved on."""

import zlib
from functools import cached_property
from pathlib import Path

from .files import Files
from .manifest import Dependency
from .semver import parse_version, version_text
from .sources import Sources

# Each with the checksum of candle-nn's files that name `VarBuilder`. tests/proof holds the catalog against each.
RELEASES = {"0.9.2": 0xF721735A, "0.11.0": 0x885B89A7, "0.11.1": 0x9550A3F1}
_VERSIONS = [version for release in RELEASES if (version := parse_version(release))]


class CandleCrate:
    """candle-core or candle-nn, as one package gets it."""

    def __init__(self, files: Files, sources: Sources, wanted: Dependency) -> None:
        self._files = files
        self.folder, version = sources.resolve(wanted, _VERSIONS)
        self.version = version_text(version) if version else None
        self.release = version[0] if version else None
        self.label = f"{wanted.package} {self.version}" if version else f"this {wanted.package}"

    @property
    def is_proved(self) -> bool:
        """Whether it is one of the releases, just as published."""
        return self.version in RELEASES

    @cached_property
    def constructors(self) -> str | None:
        """The release whose constructors this candle-nn has. A fork that leaves them alone has them too."""
        if self.folder is None:
            return self.version if self.is_proved else None
        checksum = constructors_checksum(self._files, self.folder)
        return next((release for release, known in RELEASES.items() if known == checksum), None)


def constructors_checksum(files: Files, package: Path) -> int:
    folder, checksum = package / "src", 0
    for name in files.listing(folder):
        text = files.get(folder / name).text if name.endswith(".rs") else b""
        if b"VarBuilder" in text:
            checksum = zlib.crc32(text, checksum)
    return checksum
