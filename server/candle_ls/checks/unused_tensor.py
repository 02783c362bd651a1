"""`unused-tensor`: a stored tensor is never read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import translate

from ..analysis.ledger import Ledger
from ..analysis.record import LIVE, Request, Spot, name_spot
from ..analysis.sites import common_site, fixable_site
from .finding import Finding, Named, Severity, listed
from .renaming import Unread, outline

CODE = "unused-tensor"
NEVER_READ = ("num_batches_tracked", "position_ids", "inv_freq")
_SUBLAYER = re.compile(r"norm|^(ln|bn)(_|\d|$)|^pos(ition)?s?(_|$)", re.I)
_HEAD = re.compile(r"head|pooler|^cls$|classifier|predictions|^score$|qa_outputs|^mtp|project(ion|or)$|^(en|de)coder$")


@dataclass
class _Branch:
    """The unread tensors under one name, in modules that are read."""

    keys: list[str] = field(default_factory=list)
    modules: dict[str, None] = field(default_factory=dict)


def unused_tensors(ledger: Ledger, unread: Unread) -> Iterator[Finding]:
    record = ledger.record
    ignored = [
        *ledger.open_patterns,
        *(re.compile(translate(p)) for p in (record.binding.ignore_unused if record.binding else ())),
    ]
    keys = [key for key in unread.tensors if not key.endswith(NEVER_READ) and not any(p.match(key) for p in ignored)]
    if not keys or record.always_fails or not ledger.requests or (ledger.failures and not ledger.read):
        return
    readers = _readers(ledger)
    tops = {outline(module) for module in readers if "." not in module}
    branches: dict[tuple[str, str], _Branch] = {}
    for key in keys:
        module = key.rpartition(".")[0]
        while module and module not in readers:
            module = module.rpartition(".")[0]
        name = key[len(module) + bool(module) :].partition(".")[0]
        branch = branches.setdefault((outline(module), outline(name)), _Branch())
        branch.keys.append(key)
        branch.modules[module] = None
    findings: dict[object, tuple[Severity, Spot, list[str], list[Request], list[str]]] = {}
    for branch in branches.values():
        module, first = next(iter(branch.modules)), branch.keys[0]
        name, _, below = first[len(module) + bool(module) :].partition(".")
        requests = [request for one in branch.modules for request in readers.get(one, ())]
        is_apart = _stands_apart(module, name, branch.keys, tops) and bool(below)
        site = (common_site(requests) or (None if below else requests[0])) if module and requests else None
        spot = fixable_site(record, site, requests).spot if site else name_spot(record.entry)
        pattern = (
            re.sub(r"(?<![^.])\d+(?![^.])", "*", f"{module}.{name}".lstrip("."))
            if len(branch.modules) > 1
            else f"{module}.{name}".lstrip(".")
        )
        severity: Severity = "information" if is_apart else "warning"
        kept = findings.setdefault((spot, pattern if is_apart else None), (severity, spot, [], [], []))
        kept[2].extend(branch.keys)
        kept[3].extend(requests if not below else ())
        kept[4].append(re.sub(r"[\[?]", r"[\g<0>]", pattern) + ".*" * bool(below))
    for severity, spot, keys, requests, patterns in findings.values():
        name = ledger.checkpoint.name
        message = f"`{keys[0]}` in {name} is never read"
        if len(keys) > 1:
            examples = listed(patterns if severity == "information" else keys)
            message = f"{len(keys):,} tensors in {name} are never read: {examples}"
        yield Finding(CODE, severity, message, spot, list(map(Named, keys)), requests, tuple(patterns))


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


def _stands_apart(module: str, name: str, keys: list[str], tops: set[str]) -> bool:
    """Another head or a whole other tower, as against a piece of a module that is read."""
    if not module:
        return outline(name) not in tops and not _SUBLAYER.search(name)
    if any(map(str.isdecimal, (*module.split("."), name))):
        return False
    has_layers = any(segment.isdecimal() for key in keys for segment in key[len(module) :].split(".")[3:])
    return has_layers or bool(_HEAD.search(name))
