"""Seeded cases for each of candle's operations: valid ones, and valid ones with one thing changed."""

import math
import random
from typing import NamedTuple

FLOATS = ("f32", "f32", "f32", "f32", "f64", "f16", "bf16")
POSITIONS = ("u32", "u32", "u32", "u8", "i64", "i32", "i16")
DTYPES = ("f32", "f64", "f16", "bf16", "u8", "u32", "i16", "i32", "i64")
_DIVISIONS = ("div", "broadcast_div", "/")


class Operand(NamedTuple):
    """The views turn a contiguous tensor of the base shape into one of this shape."""

    shape: tuple[int, ...]
    dtype: str
    base: tuple[int, ...] = ()
    views: tuple[tuple, ...] = ()


class Axis(int):
    """May be negative, and is no size."""


class Fixed(int):
    """A number that no change touches."""


class Span(NamedTuple):
    start: int
    end: int | None


class Case(NamedTuple):
    name: str
    args: tuple

    def request(self) -> dict:
        """For the recorder. Integers are 0, which is a valid index and overflows nothing, unless they divide."""
        operands = []

        def encoded(arg):
            if isinstance(arg, Operand):
                fill = 1.0 if arg.dtype in FLOATS or self.name in _DIVISIONS else 0.0
                operands.append({"base": arg.base, "dtype": arg.dtype, "views": arg.views, "fill": fill})
                return {"operand": len(operands) - 1}
            if isinstance(arg, Span):
                return arg._asdict()
            return [encoded(item) for item in arg] if isinstance(arg, tuple) else arg

        return {"name": self.name, "args": encoded(self.args), "operands": operands}


def parts_of(arg) -> list:
    """The operands, spans and scalars in it, in order."""
    return [part for item in arg for part in parts_of(item)] if type(arg) is tuple else [arg]


def map_parts(arg, change):
    return tuple(map_parts(item, change) for item in arg) if type(arg) is tuple else change(arg)


class Maker(random.Random):
    """Each method that `makes` some operations gives valid arguments for them."""

    def size(self):
        return 0 if self.random() < 0.01 else self.choice((1, 2, 2, 3, 3, 4, 5, 6))

    def shape(self, least=0, most=4):
        return tuple(self.size() for _ in range(self.randint(least, most)))

    def dtype(self):
        return self.choice(FLOATS if self.random() < 0.85 else DTYPES)

    def tensor(self, least=0, most=4):
        return Operand(self.shape(least, most), self.dtype())

    def positions(self, *shape):
        return Operand(shape, self.choice(POSITIONS))

    def axis(self, rank):
        return Axis(self.randrange(-rank, rank))

    def along(self):
        x = self.tensor(1)
        axis = self.axis(len(x.shape))
        return x, axis, x.shape[axis]

    def flag(self):
        return self.random() < 0.5

    def number(self):
        return self.choice((0.0, 0.5, 2.0, 2.0, 3.0))

    def shrunk(self, shape):
        """What broadcasts to it."""
        return tuple(self.choice((size, size, 1)) for size in shape)[self.choice((0, 0, self.randint(0, len(shape)))) :]

    def span(self, size):
        start = self.randrange(max(size, 1))
        return self.choice((Span(0, None), Span(start, None), Span(start, self.randint(start + 1, max(size, 1)))))

    def changed(self, args):
        """With one part a little different."""
        count = len(parts_of(args))
        places, chosen = iter(range(count)), self.randrange(max(count, 1))
        return map_parts(args, lambda part: self._changed(part) if next(places) == chosen else part)

    def _changed(self, part):
        if type(part) is int:
            return abs(part + self.choice((-1, 1, 1, 2)))
        if isinstance(part, Axis):
            return Axis(self.randint(-5, 4))
        if isinstance(part, Span):
            return Span(self._changed(part.start), self.choice((part.end, self.size())))
        if not isinstance(part, Operand):
            return part
        at, how = self.randint(0, len(part.shape)), self.randrange(5)
        if how == 0:
            return part._replace(dtype=self.choice(DTYPES))
        inserted = () if how == 1 else (self.size(),)
        return part._replace(shape=part.shape[:at] + inserted + part.shape[at + (how != 2) :])

    def laid_out(self, part):
        """Gives an operand its views, from the last to the first."""
        if not isinstance(part, Operand):
            return part
        shape, views = part.shape, []
        for _ in range(self.choice((0, 0, 0, 1, 1, 2)) if shape else 0):
            at, other, how = self.randrange(len(shape)), self.randrange(len(shape)), self.randrange(5)
            if how < 2:
                views.append(("transpose", Axis(at), Axis(other)))
                shape = with_size(with_size(shape, at, shape[other]), other, shape[at])
            elif how == 2:
                views.append(("narrow", Axis(at), self.randint(0, 1), shape[at]))
                shape = with_size(shape, at, shape[at] + self.randint(1, 2))
            elif shape[at] == 1 and len(shape) > 1:
                views.append(("unsqueeze", Axis(at)))
                shape = shape[:at] + shape[at + 1 :]
            else:
                views.append(("broadcast_as", shape))
                shape = with_size(shape, at, 1)
        return part._replace(base=shape, views=tuple(reversed(views)))


def with_size(shape, axis, size):
    return tuple(size if at == axis % len(shape) else old for at, old in enumerate(shape))


def resized(x, axis, size):
    return x._replace(shape=with_size(x.shape, axis, size))


MAKERS = {}


def makes(*lines):
    def register(maker):
        MAKERS.update(dict.fromkeys(" ".join(lines).split(), maker))
        return maker

    return register


def generate_case(seed: int, name: str, number: int) -> Case:
    rng = Maker(f"{seed} {name} {number}")
    args = MAKERS[name](rng)
    if rng.random() < 0.4:
        args = rng.changed(args)
    return Case(name, map_parts(args, rng.laid_out))


@makes(
    "abs gelu gelu_erf erf relu silu ceil floor round sign recip neg exp log sin cos tanh sqr sqrt contiguous",
    "force_contiguous copy detach zeros_like ones_like empty_like zero_set one_set flatten_all t sum_all mean_all",
    "max_all min_all norm ops::sigmoid ops::softmax_last_dim",
)
def _unary(rng):
    return (rng.tensor(),)


makes("elu powf const_set")(lambda rng: (rng.tensor(), 2.0))
makes("round_to")(lambda rng: (rng.tensor(), Fixed(2)))
makes("affine")(lambda rng: (rng.tensor(), rng.number(), 1.0))
makes("rand_like randn_like")(lambda rng: (rng.tensor(), 0.0, 1.0))
makes("to_dtype")(lambda rng: (rng.tensor(), rng.dtype()))
makes("to_device")(lambda rng: (rng.tensor(), "cpu"))
makes("tril2 triu2 eye")(lambda rng: (rng.size(), rng.dtype(), "cpu"))
makes("arg_sort_last_dim sort_last_dim")(lambda rng: (rng.tensor(), rng.flag()))
makes("add sub mul div pow")(lambda rng: (rng.tensor(),) * 2)
makes("cmp")(lambda rng: (*(rng.tensor(),) * 2, None))
makes("dot")(lambda rng: (rng.tensor(1, 1),) * 2)


@makes("maximum minimum eq ne lt le gt ge")
def _with_tensor_or_number(rng):
    x = rng.tensor()
    return x, rng.choice((x, x, 1.0))


@makes("+ - * /")
def _operator(rng):
    x = rng.tensor()
    return rng.choice(((x, x), (x, x), (x, rng.number()), (rng.number(), x)))


@makes("clamp")
def _clamp(rng):
    x = rng.tensor()
    return rng.choice(((x, x, x), (x, 0.0, 1.0)))


@makes(
    "broadcast_add broadcast_sub broadcast_mul broadcast_div broadcast_maximum broadcast_minimum broadcast_pow",
    "broadcast_eq broadcast_ne broadcast_lt broadcast_le broadcast_gt broadcast_ge",
)
def _broadcast_pair(rng):
    x = rng.tensor()
    return Operand(rng.shrunk(x.shape), x.dtype), Operand(rng.shrunk(x.shape), x.dtype)


@makes("where_cond")
def _where_cond(rng):
    x = rng.tensor()
    return rng.positions(*x.shape), x, x


@makes("reshape")
def _reshape(rng):
    x = rng.tensor()
    target = [1] * rng.randint(1, 3)
    for size in x.shape:
        for factor in {4: (2, 2), 6: (2, 3)}.get(size, (size,)):
            target[rng.randrange(len(target))] *= factor
    if rng.flag():
        target[rng.randrange(len(target))] = ()
    return x, rng.choice((tuple(target),) * 8 + (math.prod(x.shape), ()))


@makes(
    "flatten_from flatten_to squeeze var var_keepdim max min argmax argmin",
    "max_keepdim min_keepdim argmax_keepdim argmin_keepdim",
)
def _with_axis(rng):
    return rng.along()[:2]


@makes("cumsum")
def _cumsum(rng):
    x = rng.tensor(1, 5)
    return x, rng.axis(len(x.shape))


@makes("unsqueeze")
def _unsqueeze(rng):
    x = rng.tensor()
    return x, rng.axis(len(x.shape) + 1)


@makes("flatten transpose")
def _with_two_axes(rng):
    x, axis, _ = rng.along()
    return x, axis, rng.axis(len(x.shape))


def _some_axes(rng, rank, count):
    return tuple(Axis(rng.choice((at, at - rank))) for at in rng.sample(range(rank), count))


@makes("permute")
def _permute(rng):
    x = rng.tensor()
    return x, _some_axes(rng, len(x.shape), len(x.shape))


@makes("sum mean sum_keepdim mean_keepdim log_sum_exp")
def _with_axes(rng):
    x, axis, _ = rng.along()
    return x, rng.choice((axis, _some_axes(rng, len(x.shape), rng.randint(0, len(x.shape)))))


@makes("flip")
def _flip(rng):
    x = rng.tensor(1)
    return x, tuple(Fixed(rng.randrange(len(x.shape))) for _ in range(rng.randint(0, 2)))


@makes("narrow")
def _narrow(rng):
    x, axis, size = rng.along()
    length = rng.randint(min(size, 1), size)
    return x, axis, rng.randint(0, size - length), length


@makes("get")
def _get(rng):
    x = rng.tensor()
    return x, rng.randrange(max((*x.shape[:1], 1)))


@makes("get_on_dim")
def _get_on_dim(rng):
    x, axis, size = rng.along()
    return x, axis, rng.randrange(max(size, 1))


@makes("chunk")
def _chunk(rng):
    x, axis, _ = rng.along()
    return x, rng.randint(1, 3), axis


@makes("broadcast_as expand")
def _broadcast_as(rng):
    shape = rng.shape()
    return Operand(rng.shrunk(shape), rng.dtype()), shape


makes("broadcast_left")(lambda rng: (rng.tensor(0, 3), rng.choice((rng.size(), rng.shape(0, 2)))))
makes("repeat")(lambda rng: (rng.tensor(0, 3), tuple(rng.choices((1, 1, 1, 2, 2, 3, 3, 0), k=rng.randint(0, 4)))))
makes("meshgrid")(lambda rng: (tuple(rng.tensor(1, 1) for _ in range(rng.choice((1, 2, 2, 3, 3)))), rng.flag()))
makes("pad_with_zeros pad_with_same")(lambda rng: (*rng.along()[:2], rng.randint(0, 2), rng.randint(0, 2)))


@makes("unfold")
def _unfold(rng):
    x, axis, size = rng.along()
    return x, axis, rng.randint(1, max(size, 1)), Fixed(rng.randint(1, 3))


@makes("roll")
def _roll(rng):
    x, axis, _ = rng.along()
    return x, Axis(rng.randint(-4, 4)), axis


def _count(rng):
    return rng.choice((0, 1, 1, *(2, 2, 3) * 4))


@makes("cat")
def _cat(rng):
    x, axis, size = rng.along()
    return tuple(resized(x, axis, rng.choice((size, rng.size()))) for _ in range(_count(rng))), axis


@makes("stack")
def _stack(rng):
    x = rng.tensor(0, 3)
    return (x,) * _count(rng), rng.axis(len(x.shape) + 1)


@makes("i")
def _index(rng):
    x = rng.tensor(1)

    def indexer(size):
        usual = (rng.randrange(max(size, 1)), rng.span(size), rng.span(size))
        return rng.choice((*usual, *usual, rng.positions(rng.size()), (Fixed(0),) * rng.randint(1, 3)))

    indexers = tuple(map(indexer, x.shape[: rng.randint(1, 4)]))
    return x, indexers[0] if len(indexers) == 1 and type(indexers[0]) is not tuple else indexers


@makes("index_select")
def _index_select(rng):
    x, axis, _ = rng.along()
    return x, rng.positions(rng.size()), axis


makes("embedding")(lambda rng: (rng.tensor(2, 2), rng.positions(rng.size())))


@makes("gather")
def _gather(rng):
    x, axis, _ = rng.along()
    return x, rng.positions(*with_size(x.shape, axis, rng.size())), axis


@makes("scatter scatter_add scatter_set scatter_add_set")
def _scatter(rng):
    x, axis, size = rng.along()
    source = resized(x, axis, rng.choice((size, rng.size())))
    return x, rng.positions(*source.shape), source, axis


@makes("index_add")
def _index_add(rng):
    (x, axis, _), count = rng.along(), rng.size()
    return x, rng.positions(count), resized(x, axis, count), axis


@makes("slice_scatter slice_set")
def _slice_scatter(rng):
    x, axis, start, length = _narrow(rng)
    return x, resized(x, axis, length), axis, start


@makes("slice_scatter0")
def _slice_scatter0(rng):
    x = rng.tensor(1)
    start = rng.randrange(max(x.shape[0], 1))
    return x, resized(x, 0, rng.randint(1, max(x.shape[0] - start, 1))), start


@makes("slice_assign")
def _slice_assign(rng):
    x = rng.tensor()
    spans = tuple(map(rng.span, x.shape))
    lengths = tuple((span.end or size) - span.start for span, size in zip(spans, x.shape, strict=True))
    return x, spans, Operand(lengths, x.dtype)


@makes("matmul")
def _matmul(rng):
    batch, (rows, inner, columns), dtype = rng.shape(0, rng.choice((2, 2, 3))), rng.shape(3, 3), rng.dtype()
    other_batch = batch[::-1] if rng.random() < 0.1 else batch
    return Operand((*batch, rows, inner), dtype), Operand((*other_batch, inner, columns), dtype)


@makes("broadcast_matmul")
def _broadcast_matmul(rng):
    return tuple(x._replace(shape=rng.shrunk(x.shape[:-2]) + x.shape[-2:]) for x in _matmul(rng))


@makes("mv")
def _matrix_vector(rng):
    x = rng.tensor(2, 2)
    return x, Operand(x.shape[1:], x.dtype)


def _convolution(rng, spatial):
    groups, channels, dtype = rng.choice((1, 1, 2, 3)), rng.randint(1, 2), rng.dtype()
    x = Operand((rng.randint(1, 2), groups * channels, *(rng.randint(3, 9) for _ in range(spatial))), dtype)
    kernel = Operand((groups * rng.randint(1, 2), channels, *(rng.randint(1, 3) for _ in range(spatial))), dtype)
    return x, kernel, rng.randint(0, 2), rng.randint(1, 3), rng.choice((1, 1, 2)), groups


makes("conv1d")(lambda rng: _convolution(rng, 1))
makes("conv2d")(lambda rng: _convolution(rng, 2))
makes("conv1d_with_algo")(lambda rng: (*_convolution(rng, 1), None))
makes("conv2d_with_algo")(lambda rng: (*_convolution(rng, 2), None))


def _transposed_convolution(rng, spatial):
    x, kernel, padding, stride, dilation, groups = _convolution(rng, spatial)
    return x, resized(kernel, 0, x.shape[1]), padding, rng.choice((0, 0, 1)), stride, dilation, groups


makes("conv_transpose1d")(lambda rng: _transposed_convolution(rng, 1))
makes("conv_transpose2d")(lambda rng: _transposed_convolution(rng, 2)[:-1])


def _window(rng, is_pair):
    return (rng.randint(1, 3), rng.randint(1, 2)) if is_pair else rng.randint(1, 3)


@makes("avg_pool2d_with_stride max_pool2d_with_stride")
def _pool(rng):
    is_pair = rng.flag()
    window = _window(rng, is_pair)
    return rng.tensor(4, 4), window, rng.choice((window, _window(rng, is_pair)))


makes("avg_pool2d max_pool2d")(lambda rng: _pool(rng)[:2])


def _resize(rng, spatial):
    x, scale = rng.tensor(2 + spatial, 2 + spatial), rng.randint(1, 3)
    return x, *(rng.choice((size * scale, size * scale, rng.size())) for size in x.shape[2:])


makes("interpolate1d upsample_nearest1d")(lambda rng: _resize(rng, 1))
makes("interpolate2d upsample_nearest2d")(lambda rng: _resize(rng, 2))
makes("upsample_bilinear2d")(lambda rng: (*_resize(rng, 2), rng.flag()))


@makes("upsample_bilinear2d_with_scale")
def _rescale(rng):
    return rng.tensor(4, 4), *rng.choices((1.0, 1.0, 1.1, 1.5, 2.0, 0.75), k=2), rng.flag()


def _norm(rng, count):
    x = rng.tensor(1)
    return x, *(Operand(x.shape[-1:], x.dtype),) * count, 1e-5


makes("ops::rms_norm")(lambda rng: _norm(rng, 1))
makes("ops::layer_norm")(lambda rng: _norm(rng, 2))
makes("ops::sdpa")(lambda rng: (rng.tensor(4, 4),) * 3)


def _rope(rng, position_axis):
    x, half = rng.tensor(4, 4), rng.randint(1, 3)
    batch = x.shape[:1] if rng.random() < 0.3 else ()
    table = Operand((*batch, x.shape[position_axis] + rng.choice((0, 0, 2)), half), x.dtype)
    return resized(x, 3, 2 * half), table, table


makes("rotary_emb::rope rotary_emb::rope_i")(lambda rng: _rope(rng, 2))
makes("rotary_emb::rope_thd")(lambda rng: _rope(rng, 1))


@makes("qmatmul")
def _quantized_matmul(rng):
    inner = rng.choice((32, 64))
    return Operand((*rng.shape(1, 3), inner), rng.dtype()), Operand((rng.randint(1, 4), inner), "f32")
