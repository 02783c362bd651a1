"""A join is each side where that side's condition holds, and a widening stands for both."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from candle_ls.infer.domain.atoms import IsTrue
from candle_ls.infer.domain.conditions import holds
from candle_ls.infer.domain.joins import join, widen
from candle_ls.infer.domain.per_pass import of_each_pass
from candle_ls.infer.domain.rust_types import BOOL
from candle_ls.infer.domain.substitution import Substitution
from candle_ls.infer.domain.symbols import CONFIG, VOLATILE, Input, Item, LoopIndex, Unknown, Widened
from candle_ls.infer.domain.values import NONE, Maybe, Repeated, Seq, Struct, children_of, some

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
FLAGS = "abc"
WORLDS = [dict(zip(FLAGS, row, strict=True)) for row in product((False, True), repeat=len(FLAGS))]

# Each is a strategy for the values of one Rust type.
types = st.recursive(
    st.sampled_from([st.integers(0, 3), st.booleans(), st.sampled_from(["q", "k"])]),
    lambda inner: st.one_of(
        inner.map(lambda one: st.just(NONE) | one.map(some)),
        inner.map(lambda one: st.lists(one, max_size=2).map(lambda items: Seq(tuple(items)))),
        inner.map(lambda one: st.builds(Struct, st.just("E"), st.sampled_from("AB"), st.just(("0",)), st.tuples(one))),
        st.tuples(inner, inner).map(lambda pair: st.tuples(*pair)),
    ),
    max_leaves=4,
)
four_of_a_type = types.flatmap(lambda one: st.tuples(one, one, one, one))


def flag(name):
    return holds(IsTrue(Input(name, declared=BOOL)))


def plain(value):
    if isinstance(value, Maybe):
        return [plain(value.value)] if value.present else None
    label = value.variant if isinstance(value, Struct) else type(value).__name__
    return value if isinstance(value, int | str) else (label, *map(plain, children_of(value)))


def covers(wide, value):
    if isinstance(wide, Widened) or wide == value:
        return True
    parts = children_of(wide)
    return bool(parts) and type(wide) is type(value) and all(map(covers, parts, children_of(value)))


@seeded
@given(four_of_a_type, st.tuples(*[st.sampled_from(FLAGS)] * 3))
def test_a_join_is_the_side_that_its_condition_picks(values, names):
    outer, left, right = names
    joined = join(flag(outer), join(flag(left), *values[:2]), join(flag(right), *values[2:]))
    for world in WORLDS:
        pair, inner = (values[:2], left) if world[outer] else (values[2:], right)
        found = Substitution(lambda leaf, world=world: world[leaf.name], CONFIG).value(joined)
        assert plain(found) == plain(pair[0] if world[inner] else pair[1])


@seeded
@given(four_of_a_type)
def test_a_widening_covers_both_sides_and_then_stays(values):
    before, after, *_ = values
    wide = widen(before, after, "x", 0)
    assert covers(wide, before)
    assert covers(wide, after)
    assert widen(wide, after, "x", 0) == wide


def test_a_list_of_open_length_inside_a_pass_is_made_that_of_each_pass():
    outer, inner = LoopIndex("i", 0, Input("n"), 0), LoopIndex("j", 0, Input("m"), 1)
    count = Unknown("a count", None, None, False, VOLATILE)
    [each] = children_of(of_each_pass(Seq((Repeated(inner, count),)), outer, ()))
    assert each.item == Item(count, outer)
