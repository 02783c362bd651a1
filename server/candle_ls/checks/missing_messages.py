"""The wording of `missing-tensor`: what the checkpoint lacks, and then the likely cause."""

from ..analysis.ledger import Ledger
from ..analysis.recording.record import Record, Request
from ..analysis.views.families import segments_of, shape_text
from ..analysis.views.size import counted
from ..infer import Probe, Query, atoms, show_key
from .causes import Cause, Causes
from .finding import Named, listed
from .renaming import NORM_NAMES, WEIGHT_NORM, Change

_MAX_NEIGHBOURS = 6
_NORMS_WITH_OLD_NAMES = ("layer_norm", "layer_norm_no_bias", "rms_norm")  # from candle-nn 0.11.1


def missing_message(ledger: Ledger, causes: Causes, cause: Cause, keys: list[Named], first: Request) -> str:
    name, missing = ledger.checkpoint.name, f"the tensor `{keys[0].key}`"
    if len(keys) > 1:
        missing = f"`{keys[0].key}` and {counted(len(keys) - 1, 'more tensor')}"
    if cause.kind == "skipped":
        message = f"candle does not see {missing} in {name}: {cause.detail}"
    elif cause.kind == "absent":
        message = _absent_message(ledger, causes, keys, first, missing)
    else:
        message = f"{name} lacks {missing}; {_explanation(ledger, cause, keys, first)}"
    return message + _also_tried(ledger.record, first)


def _explanation(ledger: Ledger, cause: Cause, keys: list[Named], first: Request) -> str:
    meant = keys[0].suggest
    if isinstance(cause.detail, Change):
        return _change_text(cause.detail, keys)
    if cause.kind == "nested":
        return f"the file keeps its tensors in the dictionary `{cause.detail}`, which only `from_pth_with_state` opens"
    if cause.kind == "tied":
        return f"this layer probably shares its weight with the embedding, so build it from `{meant}`"
    if cause.kind == NORM_NAMES:
        return f"the file has `{meant}` instead, and {_norm_names_text(keys[0].key, first)}"
    if cause.kind == WEIGHT_NORM:
        return f"the file has `{meant}` instead, which is another way to store a layer with weight normalisation"
    example = meant or next(iter(ledger.tensors), None)
    if example is None:
        return "the file has no tensors at all"
    return f"none of this model's keys is in the file, whose keys look like `{example}`"


def _norm_names_text(key: str, request: Request) -> str:
    if key.endswith(("gamma", "beta")):
        return "this code does not take `weight` and `bias` in place of `gamma` and `beta`"
    refusal = "does not take `gamma` and `beta` in place of `weight` and `bias`"
    if request.read.via in _NORMS_WITH_OLD_NAMES:
        return f"this version of candle {refusal} (candle-nn 0.11.1 and later take both)"
    return f"this code {refusal}"


def _change_text(change: Change, keys: list[Named]) -> str:
    start, (key, meant) = change.span.start, keys[0]
    ours, theirs = segments_of(key), segments_of(meant or "")
    old, new = ".".join(ours[start : change.span.stop]), ".".join(theirs[start : start + len(change.new)])
    has = "the file has a tensor that fits" if len(keys) == 1 else "the file has tensors that fit"
    if not change.old:
        return f"{has} under `{'.'.join(theirs[: start + len(change.new)])}.`"
    if change.new:
        return f"{has}, with `{new}` in place of `{old}`"
    return f"{has}, without `{old}` in the key" if old else f"{has}, without the empty segment in the key"


def _absent_message(ledger: Ledger, causes: Causes, keys: list[Named], first: Request, missing: str) -> str:
    name, modules = ledger.checkpoint.name, {causes.absent_module(named.key) for named in keys}
    are_leaves = modules <= {named.key for named in keys}
    clauses = [f"{name} lacks {listed(sorted(modules)) if are_leaves and len(keys) > 1 else missing}"]
    module, neighbours = causes.unread_neighbours(keys[0].key)
    if neighbours:
        where = f"under `{module}`" if module else "in the file"
        clauses.append(f"{where}, the code does not read {_with_shapes(ledger, module, neighbours)}")
    elif not are_leaves:
        clauses.append(f"no key in the file starts with {listed(sorted(modules))}")
    if first.read.via.startswith("get_with_hints") and first.root.backing == "file":
        clauses.append("a builder that reads a file ignores the `Init` hint, and never creates a tensor")
    return "; ".join(clauses)


def _with_shapes(ledger: Ledger, module: str, keys: list[str]) -> str:
    texts = [f"`{key.removeprefix(module)}` {shape_text(ledger.tensors[key].shape)}" for key in keys[:_MAX_NEIGHBOURS]]
    if len(keys) > len(texts):
        texts.append(f"{len(keys) - len(texts):,} more")
    return texts[0] if len(texts) == 1 else f"{', '.join(texts[:-1])} and {texts[-1]}"


def _also_tried(record: Record, request: Request) -> str:
    """The other arms of a fallback, and the probes that sent the code this way."""
    guards = [part for site in request.chain() for part in site.visit.own_guard]
    probed = [s.event.answer for s in record.seen(Probe) if s.position == request.position and s.is_reached]
    tests = [atom for condition in (*guards, *request.own_guard, *probed) for atom in atoms(condition)]
    failed = [atom for atom in (*request.alternatives, *tests) if isinstance(atom, Query) and atom.fails]
    names = [show_key(atom.key) for atom in failed if atom.key != request.key]
    names = [name for name in names if not name.startswith("`")]
    return f" (the code also tries {listed(names)}, without success)" if names else ""
