"""The innermost step of customization: one triangle, in both directions and without a branch.

`relax_triangle(min_costs, slot, legs, costs, other, best_via, via)` must be called with increasing
values of `via`. For each direction it computes:

    cost = legs[direction] + costs[other + direction]
    if cost < min_costs[slot + direction]:
        min_costs[slot + direction], best_via[slot + direction] = cost, via

That form branches, and its mispredictions make customization take half as long again.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_COSTS, _VIAS = ir.VectorType(ir.DoubleType(), 2), ir.VectorType(ir.IntType(64), 2)


def _generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    min_costs, slot, legs, costs, other, best_via, via = range(7)

    def get_pointer(array: int, index: int) -> Any:
        data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
        return builder.bitcast(builder.gep(data, [arguments[index]]), _COSTS.as_pointer())

    def build_vector(items: Any, kind: Any) -> Any:
        value = ir.Constant(kind, None)
        for direction, item in enumerate(items):
            value = builder.insert_element(value, item, cgutils.int32_t(direction))
        return value

    def store_extreme(extreme: str, value: Any, pointer: Any) -> Any:
        kind = ir.FunctionType(_COSTS, [_COSTS] * 2)
        choose = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{extreme}num.v2f64")
        old = builder.load(pointer, align=8)
        builder.store(builder.call(choose, [value, old], fastmath=["nnan"]), pointer, align=8)
        return old

    first_legs = build_vector(cgutils.unpack_tuple(builder, arguments[legs]), _COSTS)
    sums = builder.fadd(first_legs, builder.load(get_pointer(costs, other), align=8))
    improves = builder.fcmp_ordered(
        "<", sums, store_extreme("min", sums, get_pointer(min_costs, slot))
    )
    vias = builder.and_(builder.sext(improves, _VIAS), build_vector([arguments[via]] * 2, _VIAS))
    # Compare floats: an integer maximum becomes a masked store, which is slow on some CPUs.
    store_extreme("max", builder.bitcast(vias, _COSTS), get_pointer(best_via, slot))


def _build_intrinsic(
    _: Any, min_costs: Any, slot: Any, legs: Any, costs: Any, other: Any, best_via: Any, via: Any
) -> Any:
    word = types.uint64
    return types.void(min_costs, word, legs, costs, word, best_via, word), _generate_code


relax_triangle = intrinsic(_build_intrinsic)
