"""The models that a file belongs to, for code lenses and the tree view."""

from ..analysis.recording.record import Record
from ..analysis.workspace import Workspace
from ..project.modules import Module


def model_id(workspace: Workspace, record: Record) -> str:
    """Tells apart two programs that are both called `main`, and the bindings of one entry. It outlasts edits."""
    entry = record.entry
    return f"{entry.module.file.path}:{'::'.join(entry.path)}:{workspace.records(entry).index(record)}"


def entries_in(workspace: Workspace, module: Module) -> list[Record]:
    """Those declared in the file that are bound or load something: bound ones, then public ones."""
    bound = [entry for entry in workspace.bound if entry.module.file is module.file]
    declared = workspace.entries.declared_in([module], module.file.path, with_tests=True)
    records = (record for entry in dict.fromkeys([*bound, *declared]) for record in workspace.records(entry))
    return [record for record in records if record.requests or record.binding]


def models_of(workspace: Workspace, module: Module) -> list[Record]:
    """With the bound models that pass through the file, or any that do if it declares none."""
    own = entries_in(workspace, module)
    reaching = [
        record
        for records in workspace.records_for(workspace.entries.loaders_in(module)).values()
        for record in records
        if record.requests or record.binding
    ]
    others = [record for record in reaching if is_chosen(record) or not own]
    return sorted(dict.fromkeys([*own, *others]), key=lambda record: not is_chosen(record))


def is_chosen(record: Record) -> bool:
    """Whether the settings or the code bind it, even to something that cannot be used yet."""
    return record.is_bound or record.binding is not None
