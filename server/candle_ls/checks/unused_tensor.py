"""`unused-tensor`: a stored tensor is never read."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import translate
from glob import escape

from ..analysis.ledger import Ledger
from ..analysis.recording.record import LIVE, Record, Request, Spot, name_spot
from ..analysis.views.rows import key_text
from ..analysis.views.sites import Placer, common_site
from .finding import Finding, Named, listed
from .renaming import Unread, outline

CODE = "unused-tensor"
NEVER_READ = ("num_batches_tracked", "position_ids", "inv_freq")
_INDEX = re.compile(r"(?<![^.])\d+(?![^.])")
_SUBLAYER = re.compile(r"norm|^(ln|bn)(_|\d|$)|^pos(ition)?s?(_|$)", re.I)
_HEAD = re.compile(r"head|pooler|^cls$|classifier|predictions|^score$|qa_outputs|^mtp|project(ion|or)$|^(en|de)coder$")


@dataclass
class _Branch:
    """The unread tensors under one name, in a module that is read and in its likes in other layers."""

    name: str
    is_leaf: bool
    keys: list[str] = field(default_factory=list)
    modules: dict[str, None] = field(default_factory=dict)

    @property
    def module(self) -> str:
        return next(iter(self.modules))

    @property
    def pattern(self) -> str:
        """For `ignore-unused`."""
        module = _INDEX.sub("*", escape(self.module)) if len(self.modules) > 1 else escape(self.module)
        name = escape(self.name) if self.is_leaf else f"{escape(self.name)}.*"
        return f"{module}.{name}" if module else name


def unused_tensors(ledger: Ledger, unread: Unread) -> Iterator[Finding]:
    record = ledger.record
    patterns = record.binding.ignore_unused if record.binding else ()
    ignored = [*ledger.open_patterns, *(re.compile(translate(pattern)) for pattern in patterns)]
    keys = [key for key in unread.tensors if not key.endswith(NEVER_READ) and not any(p.match(key) for p in ignored)]
    if not keys or record.always_fails or not ledger.requests or (ledger.failures and not ledger.read):
        return
    if _reads_nothing(ledger, unread):
        yield _nothing_read(ledger, keys)
        return
    readers = _readers(ledger)
    tops = {outline(module) for module in readers if "." not in module}
    groups: dict[tuple[Spot, str | None], list[tuple[_Branch, list[Request]]]] = {}
    beside = [(one, [r for module in one.modules for r in readers.get(module, ())]) for one in _branches(keys, readers)]
    placer = Placer(record, (request for branch, requests in beside if branch.is_leaf for request in requests))
    for branch, requests in beside:
        spot = _spot_beside(record, branch, requests, placer)
        apart = outline(branch.pattern) if _stands_apart(branch, tops) else None
        groups.setdefault((spot, apart), []).append((branch, requests if branch.is_leaf else []))
    for (spot, apart), group in groups.items():
        keys, patterns = [key for branch, _ in group for key in branch.keys], tuple(one.pattern for one, _ in group)
        message = f"`{keys[0]}` in {ledger.checkpoint.name} is never read"
        if len(keys) > 1:
            examples = listed(patterns if apart else keys)
            message = f"{len(keys):,} tensors in {ledger.checkpoint.name} are never read: {examples}"
        siblings = [request for _, requests in group for request in requests]
        yield Finding(
            CODE, "information" if apart else "warning", message, spot, list(map(Named, keys)), siblings, patterns
        )


def _spot_beside(record: Record, branch: _Branch, requests: list[Request], leaf_placer: Placer) -> Spot:
    """The call that reads the module in which the branch is left out."""
    if requests and branch.is_leaf:
        return leaf_placer.site(common_site(requests) or requests[0]).spot
    if requests and (site := common_site(requests)):
        return Placer(record, requests).site(site).spot
    return name_spot(record.entry)


def _reads_nothing(ledger: Ledger, unread: Unread) -> bool:
    """For certain, and with no other finding to explain it."""
    if ledger.read or ledger.record.failed_probes or len(unread.tensors) < len(ledger.tensors):
        return False
    if any(request.read.members for request in ledger.requests if request.fate in LIVE):
        return False
    return not any(pattern.match(key) for pattern in ledger.open_patterns for key in ledger.tensors)


def _nothing_read(ledger: Ledger, keys: list[str]) -> Finding:
    first = ledger.requests[0]
    message = (
        f"the code reads no tensor of {ledger.checkpoint.name}, and goes on without an error; "
        f"it looks for keys such as `{key_text(first.key)}`, but the file's keys look like `{keys[0]}`"
    )
    spot = Placer(ledger.record, ledger.requests).site(first).spot
    return Finding(CODE, "warning", message, spot, list(map(Named, keys)), [first])


def _branches(keys: list[str], readers: Container[str]) -> Iterable[_Branch]:
    branches: dict[tuple[str, str, bool], _Branch] = {}
    for key in keys:
        module = key.rpartition(".")[0]
        while module and module not in readers:
            module = module.rpartition(".")[0]
        name, dot, _ = (key.removeprefix(f"{module}.") if module else key).partition(".")
        branch = branches.setdefault((_INDEX.sub("*", module), name, not dot), _Branch(name, not dot))
        branch.keys.append(key)
        branch.modules[module] = None
    return branches.values()


def _readers(ledger: Ledger) -> dict[str, list[Request]]:
    """The requests under each module."""
    found: dict[str, list[Request]] = {}
    for request in ledger.requests:
        for key in request.read.members or () if request.fate in LIVE else ():
            while key := key.rpartition(".")[0]:
                under = found.setdefault(key, [])
                if under and under[-1] is request:
                    break
                under.append(request)
    return found


def _stands_apart(branch: _Branch, tops: set[str]) -> bool:
    """Another head or a whole other tower, as against a piece of a module that is read."""
    module, name = branch.module, branch.name
    if branch.is_leaf or _INDEX.search(module):
        return False
    if not module:
        return outline(name) not in tops and not _SUBLAYER.search(name)
    has_layers = any(segment.isdecimal() for key in branch.keys for segment in key[len(module) :].split(".")[3:])
    return not name.isdecimal() and (has_layers or bool(_HEAD.search(name)))
