"""A model's tensors as an NNEF document of `variable` declarations."""

import re
from collections.abc import Iterable, Iterator

from ..analysis.inputs import InputError
from ..analysis.operands import is_concrete, is_settable, operands_of
from ..analysis.recording.record import Record
from ..analysis.views.rows import Row
from ..analysis.views.sites import unresolved_in
from ..infer import Input, Member, Named, Symbol, atoms, holes_of, members_of, show, show_key

# NNEF 1.0.5, section 3.1
_KEYWORDS = """version extension fragment graph tensor integer scalar logical string shape_of length_of range_of
    for in yield if else true false"""
_INPUT = "input"


def nnef_document(record: Record, rows: list[Row]) -> list[str]:
    """Raises InputError for what is not concrete."""
    for unresolved in unresolved_in(record):
        raise InputError(f"the list of tensors is not complete: {unresolved.reason}")
    shapes = {key: shape for row in rows for key, shape in _concrete(record, row)}
    if not shapes:
        raise InputError(f"`{record.name}` has no tensor to export")
    taken, declarations = {*_KEYWORDS.split(), _INPUT}, {}
    for key, shape in shapes.items():
        if not key or not key.isprintable() or "'" in key or "\\" in key:
            raise InputError(f"an NNEF label cannot hold the key `{key}`")
        name = stem = _identifier(key)
        while name in taken:
            name = f"{stem}_{len(taken) + len(name)}"
        taken.add(name)
        declarations[name] = f"    {name} = variable<scalar>(label = '{key}', shape = {list(shape)});"
    header = f"graph {_identifier(record.name)}_graph({_INPUT}) -> ({', '.join(declarations)})"
    # Parsers want one input, although the weights need none.
    return [
        "version 1.0;",
        "",
        header,
        "{",
        f"    {_INPUT} = external<scalar>(shape = [1]);",
        *declarations.values(),
        "}",
    ]


def _identifier(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", text)
    return name if name[:1].isalpha() else f"t_{name}"


def _concrete(record: Record, row: Row) -> Iterator[tuple[str, tuple[int, ...]]]:
    read, tensors, family = row.first.read, record.world.tensors(row.first.root), show_key(row.key)
    if row.when is not None and read.status != "found":
        raise _not_concrete(f"`{family}` is read only if {row.when}", list(atoms(row.condition)))
    if tensors is not None and read.members and read.status in ("found", "unsure"):
        yield from ((key, tensors[key].shape) for key in ([row.key] if isinstance(row.key, str) else read.members))
    elif members_of(row.key) is None:
        raise _not_concrete(f"the members of `{family}` are not known", holes_of(row.key))
    elif not is_concrete(row.shape):
        raise _not_concrete(f"the shape of `{family}` is not concrete", list(row.shape or ()))
    else:
        yield from ((key, row.shape) for key in row.members())


def _not_concrete(problem: str, values: Iterable[object]) -> InputError:
    names = list(dict.fromkeys(name for value in values for name in _settable(value)))
    advice = (
        f"give --config, or --set {' --set '.join(f'{name}=…' for name in names)}" if names else "give --checkpoint"
    )
    return InputError(f"{problem}: {advice}")


def _settable(value: object) -> Iterator[str]:
    if isinstance(value, Member | Input | Named) and is_settable(value):
        yield show(value)
    elif isinstance(value, Symbol):
        yield from (name for operand in operands_of(value) for name in _settable(operand))
