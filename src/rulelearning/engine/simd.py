"""Short vectors of floats for Numba, which LLVM keeps in the processor's vector registers.

Numba's loops call a scalar exp, and vectorise only an innermost loop, which for us is over a few actions.
With these types a kernel does arithmetic on a whole tile of rules at once, on any processor. A vector is
a row of *pieces*, each of which fills one register. Operands are broadcast: a float fills a vector, and a
narrow vector repeats along a wide one.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any
"""In a kernel, a vector of floats."""
Table = Any
"""In a kernel, unchecked memory that gives a float or a vector for `[i]` or `[i, j]`."""
Emit = Callable[..., Any]

_FEATURES = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
PIECE = 8 if "+avx512f" in _FEATURES else 4 if {"+avx", "+avx2"} & set(_FEATURES) else 2
"""The doubles in a register of the processor that Numba compiles for: AVX-512, AVX, or NEON and SSE2."""
LOG2_E = 1 / math.log(2)
_FLOAT, _INT, _INDEX = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_PIECE, _BITS = ir.VectorType(_FLOAT, PIECE), ir.VectorType(_INT, PIECE)
# 2**x on [−½, ½], to a relative error of 2e-14.
_POWERS = np.polynomial.Chebyshev.interpolate(np.exp2, 9, [-0.5, 0.5]).convert(kind=np.polynomial.Polynomial)


class _Sized(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{type(self).__name__}{width}")


class _VectorType(_Sized):
    pass


class _TableType(_Sized):
    @property
    def item(self) -> Any:
        return types.float64 if self.width == 1 else _VectorType(self.width)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.ArrayType(_PIECE, kind.width // PIECE))


@register_model(_TableType)
class _TableModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("data", types.CPointer(types.float64)), ("columns", types.intp)])


def _pick(builder: Any, piece: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(piece, piece, ir.Constant(ir.VectorType(_INDEX, len(places)), places))


def _pieces(builder: Any, value: Any, width: int) -> list[Any]:
    """The pieces of a float or a vector, broadcast to `width`."""
    if value.type == _FLOAT:
        own = [_pick(builder, builder.insert_element(_PIECE(None), value, _INDEX(0)), [0] * PIECE)]
    else:
        own = cgutils.unpack_tuple(builder, value, value.type.count)
    return own * (width // PIECE // len(own))


def _elementwise(function: Any, emit: Emit) -> None:
    def typer(a: Any, b: Any) -> Any:
        widths = [x.width for x in (a, b) if isinstance(x, _VectorType)]
        return _VectorType(max(widths)) if widths else None

    def lower(_: Any, builder: Any, signature: Any, operands: Any) -> Any:
        a, b = (_pieces(builder, x, signature.return_type.width) for x in operands)
        return cgutils.pack_array(builder, [emit(builder, *pair) for pair in zip(a, b, strict=True)])

    type_callable(function)(lambda _: typer)
    for pair in (_VectorType, _VectorType), (_VectorType, types.float64), (types.float64, _VectorType):
        lower_builtin(function, *pair)(lower)


def _mapping(emit: Emit) -> Any:
    def apply(_: Any, vector: Any) -> Any:
        def lower(_: Any, builder: Any, __: Any, operands: Any) -> Any:
            pieces = _pieces(builder, operands[0], vector.width)
            return cgutils.pack_array(builder, [emit(builder, piece) for piece in pieces])

        return vector(vector), lower

    return intrinsic(apply)


def _reduction(combine: Emit) -> Any:
    def reduce(_: Any, vector: Any) -> Any:
        def lower(_: Any, builder: Any, __: Any, operands: Any) -> Any:
            value = functools.reduce(functools.partial(combine, builder), _pieces(builder, operands[0], vector.width))
            while (half := value.type.count // 2) > 0:
                value = combine(builder, *(_pick(builder, value, [at + i for i in range(half)]) for at in (0, half)))
            return builder.extract_element(value, _INDEX(0))

        return types.float64(vector), lower

    return intrinsic(reduce)


def _folding(combine: Emit) -> Any:
    """Cuts `wide` into vectors as wide as the items of the table `like`, and combines them."""

    def fold(_: Any, like: Any, wide: Any) -> Any:
        def lower(_: Any, builder: Any, __: Any, operands: Any) -> Any:
            pieces, count = _pieces(builder, operands[1], wide.width), like.width // PIECE
            folded = [functools.reduce(functools.partial(combine, builder), pieces[i::count]) for i in range(count)]
            return cgutils.pack_array(builder, folded)

        return like.item(like, wide), lower

    return intrinsic(fold)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=("contract",))


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=("contract",))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _exp2(builder: Any, x: Any) -> Any:
    """2**x for x below 1023; exactly 0 from −1023 down."""
    x = _larger(builder, x, _PIECE(-1023.0))
    # Adding this rounds x to a whole number, and leaves its biased exponent in the lowest bits.
    magic = _PIECE(1.5 * 2**52 + 1023)
    rounded = builder.fadd(x, magic)
    fraction = builder.fsub(x, builder.fsub(rounded, magic))
    power, *rest = (_PIECE(float(coefficient)) for coefficient in _POWERS.coef[::-1])
    for coefficient in rest:
        power = _add(builder, _multiply(builder, power, fraction), coefficient)
    return builder.fmul(power, builder.bitcast(builder.shl(builder.bitcast(rounded, _BITS), _BITS(52)), _PIECE))


def _log(builder: Any, x: Any) -> Any:
    kind = ir.FunctionType(_PIECE, [_PIECE])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.log.v{PIECE}f64"), [x])


_elementwise(operator.add, _add)
_elementwise(operator.iadd, _add)
_elementwise(operator.mul, _multiply)
_elementwise(operator.imul, _multiply)
_elementwise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=("contract",)))
_elementwise(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_elementwise(operator.ge, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">=", a, b), _PIECE))
_elementwise(max, _larger)
_elementwise(min, _smaller)
exp2, log = _mapping(_exp2), _mapping(_log)
fold, fold_smallest = _folding(_add), _folding(_smaller)
total, largest, smallest = _reduction(_add), _reduction(_larger), _reduction(_smaller)


@intrinsic  # type: ignore[untyped-decorator]
def last(_: Any, vector: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, operands: Any) -> Any:
        return builder.extract_element(_pieces(builder, operands[0], vector.width)[-1], _INDEX(PIECE - 1))

    return types.float64(vector), lower


@intrinsic  # type: ignore[untyped-decorator]
def filled(_: Any, like: Any, value: Any) -> Any:
    """A vector as wide as the items of the table `like`."""

    def lower(_: Any, builder: Any, __: Any, operands: Any) -> Any:
        return cgutils.pack_array(builder, _pieces(builder, operands[1], like.width))

    return like.item(like, types.float64), lower


@intrinsic  # type: ignore[untyped-decorator]
def table(_: Any, address: Any, columns: Any, shape: Any) -> Any:
    """The memory at `address`, with as many floats to an item as the tuples in `shape` span."""
    kind = _TableType(math.prod(len(axis) for axis in shape))

    def lower(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        view = cgutils.create_struct_proxy(kind)(context, builder)
        view.data, view.columns = builder.inttoptr(operands[0], _FLOAT.as_pointer()), operands[1]
        return view._getvalue()

    return kind(types.intp, types.intp, shape), lower


def _places(context: Any, builder: Any, signature: Any, operands: Any) -> list[Any]:
    """Where an item's float, or each of its pieces, is."""
    # Loops over tables are short, so unrolling them would only slow the compiler and the kernel.
    builder.function.attributes.add("optsize")
    # Vectors that spill to the stack would otherwise straddle cache lines.
    builder.function.attributes.alignstack = 8 * PIECE
    kind, index = signature.args[0], operands[1]
    view = cgutils.create_struct_proxy(kind)(context, builder, value=operands[0])
    if isinstance(signature.args[1], types.BaseTuple):
        row, column = cgutils.unpack_tuple(builder, index)
        index = builder.add(builder.mul(row, view.columns), column)
    start = builder.gep(view.data, [builder.mul(index, _INT(kind.width))])
    if kind.width == 1:
        return [start]
    return [builder.gep(builder.bitcast(start, _PIECE.as_pointer()), [_INT(i)]) for i in range(kind.width // PIECE)]


@lower_builtin(operator.getitem, _TableType, types.Any)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    values = [builder.load(place, align=8) for place in _places(context, builder, signature, operands)]
    return values[0] if signature.args[0].width == 1 else cgutils.pack_array(builder, values)


@lower_builtin(operator.setitem, _TableType, types.Any, types.Any)  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    width = signature.args[0].width
    values = [operands[2]] if width == 1 else _pieces(builder, operands[2], width)
    for value, place in zip(values, _places(context, builder, signature, operands), strict=True):
        builder.store(value, place, align=8)
    return context.get_dummy_value()


type_callable(operator.getitem)(lambda _: lambda of, index: of.item if isinstance(of, _TableType) else None)
type_callable(operator.setitem)(lambda _: lambda of, index, to: types.none if isinstance(of, _TableType) else None)


@intrinsic  # type: ignore[untyped-decorator]
def count(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and give its earlier value."""

    def lower(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        data = context.make_array(counters)(context, builder, operands[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [operands[1]]), operands[2], "seq_cst")

    return types.int64(counters, types.intp, types.int64), lower
