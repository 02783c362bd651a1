"""The tensors of a record as a tree of modules, with families folded."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..analysis.naming import module_site, naming_site
from ..analysis.recording.record import Record, Site
from ..analysis.views.families import Family, fold, segments_of, shape_text, status_of
from ..analysis.views.rows import Row
from ..analysis.views.size import Amount, amounts_of

_WORST_FIRST = ("missing", "mismatch", "unreadable", "found")


@dataclass(eq=False)
class Node:
    label: str
    key: str
    family: Family | None = None  # None for a module
    children: "list[Node]" = field(default_factory=list)

    @property
    def families(self) -> list[Family]:
        return [self.family] if self.family else [family for child in self.children for family in child.families]

    @property
    def status(self) -> str:
        statuses = {status_of(family.first) for family in self.families}
        return next((status for status in _WORST_FIRST if status in statuses), "unchecked")

    def site(self, record: Record) -> Site:
        if self.family:
            return naming_site(record, self.family.first.first)
        return module_site(record, [family.first.first for family in self.families], self.key)

    @property
    def ranges(self) -> str:
        """Of the holes in its label."""
        ranges = [family.ranges for family in self.families]
        names = [
            name for name in ranges[0] if f"{{{name}}}" in self.label or (name in self.label and "{" in self.label)
        ]
        return ", ".join(
            f"{name} in {' or '.join(dict.fromkeys(own[name] for own in ranges if name in own))}" for name in names
        )

    def amounts(self, record: Record) -> Iterable[Amount]:
        return amounts_of(record, [row for family in self.families for row in family.rows])

    def describe(self, record: Record) -> str:
        """Without its status."""
        if self.family is None:
            return self.ranges
        row = self.family.first
        stored = record.stored(row.first)
        parts = [shape_text(row.shape if row.shape is not None or stored is None else stored.shape), self.ranges]
        parts += [f"stored as {shape_text(stored.shape)}"] if stored and status_of(row) == "mismatch" else []
        return "  ".join(filter(None, [*parts, row.when and f"if {row.when}"]))


def tree_of(rows: Iterable[Row]) -> list[Node]:
    root, modules = Node("", ""), dict[tuple[str, ...], Node]()
    for family in fold(rows):
        *path, leaf = segments_of(family.key)
        parent = root
        for end in range(1, len(path) + 1):
            if (at := tuple(path[:end])) not in modules:
                modules[at] = Node(at[-1], ".".join(at))
                parent.children.append(modules[at])
            parent = modules[at]
        parent.children.append(Node(leaf, family.key, family))
    return list(map(_shortened, root.children))


def _shortened(node: Node) -> Node:
    """A module with one child shares its line."""
    labels = [node.label]
    while len(node.children) == 1:
        node = node.children[0]
        labels.append(node.label)
    return Node(".".join(labels), node.key, node.family, list(map(_shortened, node.children)))
