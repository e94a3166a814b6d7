"""Stand-ins for a learner's arrays, which record what NumPy is asked to do with them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, partialmethod, reduce
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rulelearning.core.arrays import Floats
from rulelearning.engine.single_rule import graph
from rulelearning.engine.single_rule.graph import ONE, ZERO, Node, apply, where


class Untraceable(Exception):
    """Its message completes "This line …"."""


class Converted(Untraceable):
    """NumPy wanted a symbol's numbers, as `np.asarray` does."""


class Constants:
    """The numbers that meet symbols. They are kept out of the graph, so that one graph serves all games of a size."""

    def __init__(self) -> None:
        self.values: dict[Node, Floats] = {}
        self._read_only: dict[int, tuple[Any, Node]] = {}

    def node(self, value: Any) -> Node:
        if type(value) in (int, bool) or (type(value) is float and value in (0, 0.5, 1, 2)):
            return graph.number(value)
        if id(value) in self._read_only:
            return self._read_only[id(value)][1]
        row = np.array(value, float, order="C").reshape(1, -1)
        self.values[part := graph.node("constant", width=row.size, data=len(self.values))] = row
        if isinstance(value, np.ndarray) and not value.flags.writeable:
            self._read_only[id(value)] = value, part
        return part

    def symbol(self, value: Any) -> Symbol:
        if isinstance(value, Symbol):
            return value
        array = np.asarray(value)
        if array.dtype.kind not in "biuf" or array.size != (array.shape or (1,))[-1]:
            raise Untraceable("uses an array with more axes than the actions'")
        return Symbol(self, self.node(value), array.size, boolean=array.dtype == bool)


def _truth(a: Node) -> Node:
    return a if a.op in graph.COMPARISONS else apply("not_equal", a, ZERO)


def _power(a: Node, b: Node) -> Node:
    if b.op == "number" and b.data in (1, 2, 3, 4):
        return reduce(Node.__mul__, [a] * int(b.data))
    return apply("sqrt", a) if b is graph.number(0.5) else apply("power", a, b)


def _log_add_exp(a: Node, b: Node) -> Node:
    top = apply("hold", apply("maximum", a, b))
    return where(
        apply("equal", top, -graph.INFINITY), top, top + apply("log", apply("exp", a - top) + apply("exp", b - top))
    )


_TESTS: dict[str, Callable[..., Node]] = {
    **{name: partial(apply, name) for name in graph.COMPARISONS},
    "greater": lambda a, b: apply("less", b, a),
    "greater_equal": lambda a, b: apply("less_equal", b, a),
    "logical_and": lambda a, b: _truth(a) * _truth(b),
    "logical_or": lambda a, b: where(a, ONE, _truth(b)),
    "logical_xor": lambda a, b: apply("not_equal", _truth(a), _truth(b)),
    "logical_not": lambda a: apply("equal", a, ZERO),
    "isnan": lambda a: apply("not_equal", a, a),
    "isfinite": lambda a: apply("less", apply("maximum", a, -a), graph.INFINITY),
}
_ON_BOOLEANS = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and", "invert": "not"}
_ON_BOOLEANS |= {f"bitwise_{name}": name for name in ("and", "or", "xor")}
_UFUNCS: dict[str, Callable[..., Node]] = {
    **{name: partial(apply, name) for name in (*graph.FUNCTIONS, "add", "subtract", "multiply", "divide")},
    **{name: partial(apply, name) for name in ("negative", "maximum")},
    "positive": lambda a: a,
    "minimum": lambda a, b: -apply("maximum", -a, -b),
    "absolute": lambda a: apply("maximum", a, -a),
    "sign": lambda a: apply("less", ZERO, a) - apply("less", a, ZERO),
    "ceil": lambda a: -apply("floor", -a),
    "remainder": lambda a, b: a - b * apply("floor", a / b),
    "square": lambda a: a * a,
    "reciprocal": lambda a: ONE / a,
    "power": _power,
    "logaddexp": _log_add_exp,
    "expit": lambda a: (ONE + apply("tanh", a * graph.number(0.5))) * graph.number(0.5),
}
_PAIRWISE: dict[str, Callable[[Any, Any], Any]] = {
    "sum": lambda a, b: 1 * a + b,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
    "any": np.logical_or,
    "all": np.logical_and,
}


def first_symbol(value: Any) -> Symbol | None:
    """The value if it is a symbol, or else the first one in its lists."""
    if isinstance(value, list | tuple):
        return next((found for item in value if (found := first_symbol(item)) is not None), None)
    return value if isinstance(value, Symbol) else None


class Symbol(NDArrayOperatorsMixin):
    """An array [learner, width], or [learner] if it is `flat`."""

    def __init__(
        self, constants: Constants, node: Node, width: int, *, boolean: bool = False, flat: bool = False
    ) -> None:
        self.constants, self.node, self.width, self.boolean, self.flat = constants, node, width, boolean, flat
        self.writeable = False
        """Only the result of arithmetic is, since it shares its memory with nothing."""
        self.logits: Node | None = None
        """Those of which it is the softmax."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (1,) if self.flat else (1, self.width)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def like(self, node: Node, width: int | None = None, *, boolean: bool = False, flat: bool = False) -> Symbol:
        made = Symbol(self.constants, node, width or self.width, boolean=boolean, flat=flat)
        made.writeable = True
        return made

    def _elementwise(self, function: Callable[..., Node], inputs: Sequence[Any], boolean: bool) -> Symbol:
        symbols = [self.constants.symbol(value) for value in inputs]
        widths, flat = {symbol.width for symbol in symbols}, any(symbol.flat for symbol in symbols)
        if len(widths - {1}) > 1 or (flat and (widths != {1} or max(map(np.ndim, inputs)) > 1)):
            raise Untraceable("combines arrays whose axes do not match")
        return self.like(function(*(symbol.node for symbol in symbols)), max(widths), boolean=boolean, flat=flat)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        name = ufunc.__name__
        if name == "matmul" and not options and not out:
            return _dot(*inputs)
        if name in _ON_BOOLEANS and all(_is_boolean(value) for value in inputs):
            name = f"logical_{_ON_BOOLEANS[name]}"
        if method != "__call__" or options or not (function := _TESTS.get(name) or _UFUNCS.get(name)):
            raise Untraceable(f"uses {ufunc.__name__} in a way that the compiler lacks")
        result = self._elementwise(function, inputs, name in _TESTS)
        if out is None:
            return result
        if not (isinstance(target := out[0], Symbol) and target.writeable and target.shape == result.shape):
            raise Untraceable("changes an array in place")
        target.node, target.logits = result.node, None
        return target

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise Untraceable(f"uses np.{function.__name__}, which the compiler lacks")
        return FUNCTIONS[function](*args, **options)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Converted("turns a learner's values into a plain array")

    def __bool__(self, *_: Any) -> NoReturn:
        raise Untraceable("needs one plain value, as `if` does, where learners may differ")

    __float__ = __index__ = __len__ = __iter__ = __bool__

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise Untraceable("changes an array in place")

    def __getitem__(self, key: Any) -> Symbol:
        self.writeable = False
        if not (isinstance(key, tuple) and len(key) == 2 and key[0] is ... and (key[1] is None) == self.flat):
            raise Untraceable("indexes an axis other than the last, as [..., :1] does")
        indices = np.arange(self.width)[slice(None) if self.flat else key[1]]
        if indices.ndim > 1 or not indices.size:
            raise Untraceable("takes no entries, or adds an axis")
        taken = graph.take(self.node, indices.ravel().tolist())
        return Symbol(self.constants, taken, indices.size, boolean=self.boolean, flat=indices.ndim == 0)

    def _last_axis(self, axis: Any) -> None:
        if axis != -1 or self.flat:
            raise Untraceable("works along an axis other than axis=-1")

    def _reduce(self, name: str, axis: Any = None, *, keepdims: bool = False) -> Symbol:
        self._last_axis(axis)
        row, width = _truth(self.node) if name in ("any", "all") else self.node, self.width
        if name in ("sum", "mean"):
            result = graph.total(row, width) / graph.number(width if name == "mean" else 1)
        elif name == "prod":
            result = reduce(Node.__mul__, (graph.take(row, [j]) for j in range(width)))
        else:
            result = -graph.largest(-row) if name.endswith(("min", "all")) else graph.largest(row)
        if name.startswith("arg"):
            places = self.constants.node(np.arange(width))
            result = -graph.largest(-where(apply("equal", row, result), places, graph.INFINITY))
        boolean = name in ("any", "all") or (self.boolean and name in ("min", "max"))
        return self.like(result, 1, boolean=boolean, flat=not keepdims)

    sum, mean, prod = partialmethod(_reduce, "sum"), partialmethod(_reduce, "mean"), partialmethod(_reduce, "prod")
    max, min = partialmethod(_reduce, "max"), partialmethod(_reduce, "min")
    any, all = partialmethod(_reduce, "any"), partialmethod(_reduce, "all")
    argmax, argmin = partialmethod(_reduce, "argmax"), partialmethod(_reduce, "argmin")

    def cumsum(self, axis: Any = None) -> Symbol:
        self._last_axis(axis)
        return _dot(self, np.tri(self.width).T)

    def astype(self, dtype: Any) -> Symbol:
        kind = np.dtype(dtype).kind
        if kind != "b" and not self.boolean and np.dtype(dtype) != float:
            raise Untraceable(f"converts to {np.dtype(dtype)}")
        return self.like(_truth(self.node) if kind == "b" else self.node, boolean=kind == "b", flat=self.flat)

    def copy(self) -> Symbol:
        return self.like(self.node, boolean=self.boolean, flat=self.flat)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        above: Any = self if min is None else np.maximum(self, min)
        return above if max is None else np.minimum(above, max)

    def softmax(self) -> Symbol:
        self._last_axis(-1)
        made = self.like(graph.softmax(self.node, self.width)[0])
        made.logits = self.node
        return made


def _is_boolean(value: Any) -> bool:
    return value.boolean if isinstance(value, Symbol) else np.asarray(value).dtype == bool


def _owner(*values: Any) -> Symbol:
    found = first_symbol(values)
    assert found is not None
    return found


def _dot(row: Any, matrix: Any) -> Symbol:
    if not isinstance(row, Symbol) or row.flat or isinstance(matrix, Symbol) or np.ndim(matrix) > 2:
        raise Untraceable("has a product other than that of a learner's row and a fixed matrix")
    if len(matrix) != row.width or (row.boolean and _is_boolean(matrix)):
        raise Untraceable("multiplies arrays that do not match")
    width = np.size(matrix) // row.width
    return row.like(
        graph.matvec(row.constants.node(np.transpose(matrix)), row.node, width), width, flat=np.ndim(matrix) == 1
    )


def _where(condition: Any, yes: Any, no: Any) -> Symbol:
    return _owner(condition, yes, no)._elementwise(where, (condition, yes, no), _is_boolean(yes) and _is_boolean(no))


def _reduction(name: str, array: Any, axis: Any = None, **options: Any) -> Any:
    """Of a symbol's last axis, or across a list."""
    if isinstance(array, Symbol):
        return array._reduce(name, axis, **options)
    if axis != 0 or options or name.startswith("arg"):
        raise Untraceable("reduces a list other than with axis=0")
    return reduce(_PAIRWISE["sum"], array) / len(array) if name == "mean" else reduce(_PAIRWISE[name], array)


def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Symbol:
    owner = _owner(arrays)
    symbols = [owner.constants.symbol(array) for array in arrays]
    width, joined, start = sum(symbol.width for symbol in symbols), ZERO, 0
    for symbol in symbols:
        symbol._last_axis(axis)
        places = np.arange(width) - start
        moved = graph.take(symbol.node, places.clip(0, symbol.width - 1).tolist())
        joined, start = where(owner.constants.node(places >= 0), moved, joined), start + symbol.width
    return owner.like(joined, width, boolean=all(symbol.boolean for symbol in symbols))


def _as_array(array: Any, dtype: Any = None) -> Any:
    if not isinstance(array, Symbol):
        raise Untraceable("stacks arrays along a new axis")
    return array if dtype is None or (np.dtype(dtype) == float and not array.boolean) else array.astype(dtype)


def _rearranged(function: Callable[..., Any], array: Symbol, *args: Any, axis: Any = None) -> Symbol:
    array._last_axis(axis)
    return array[..., function(np.arange(array.width), *args)]


def _filled(function: Callable[..., Any], array: Symbol, *args: Any, **options: Any) -> Any:
    return function(np.empty(array.shape, bool if array.boolean else float), *args, **options)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): partial(_reduction, name) for name in (*_PAIRWISE, "mean", "argmax", "argmin")},
    **{function: partial(_rearranged, function) for function in (np.roll, np.flip)},
    **{
        function: partial(_filled, function)
        for function in (np.zeros_like, np.ones_like, np.full_like, np.shape, np.ndim)
    },
    np.amax: partial(_reduction, "max"),
    np.amin: partial(_reduction, "min"),
    np.where: _where,
    np.dot: _dot,
    np.clip: Symbol.clip,
    np.cumsum: Symbol.cumsum,
    np.copy: Symbol.copy,
    np.diff: lambda array: array[..., 1:] - array[..., :-1],
    np.concatenate: _concatenate,
    np.stack: lambda arrays, axis=0: _concatenate([array[..., None] for array in arrays], axis),
    np.asarray: _as_array,
    np.array: lambda *args, **options: _as_array(*args, **options).copy(),
}
"""What stands in for each of NumPy's functions that the compiler knows."""
