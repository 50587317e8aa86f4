"""Vector registers for numba, whose loops do not keep running sums in them.

Each operation is plain LLVM vector code, so LLVM picks the instructions that the processor has:
AVX2 or SSE on x86, and NEON on ARM.
"""

import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

BYTES = 64
_I8, _I16, _I32, _I64 = map(ir.IntType, (8, 16, 32, 64))


class _Register(types.Type):  # type: ignore[misc]
    """512 bits, which LLVM splits over as many real registers as it needs."""

    def __init__(self) -> None:
        super().__init__("register")


_REGISTER = _Register()
_WORDS, _SHORTS = ir.VectorType(_I64, BYTES // 8), ir.VectorType(_I16, BYTES // 2)


@register_model(_Register)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, register: _Register) -> None:
        super().__init__(manager, register, _WORDS)


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    """That of a contiguous array's item, by its flat position."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    position = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), pointee.as_pointer())


def _pick(builder: Any, vector: Any, lanes: Sequence[int], after: Any = None) -> Any:
    chosen = ir.VectorType(_I32, len(lanes))(list(lanes))
    return builder.shuffle_vector(vector, after or vector, chosen)


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _I32(0))
    return builder.bitcast(_pick(builder, first, [0] * (8 * BYTES // value.type.width)), _WORDS)


@intrinsic
def zeros(typing: Any) -> Any:
    return _REGISTER(), lambda *_: _WORDS(None)


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _WORDS), align=1)

    return _REGISTER(array, position), emit


@intrinsic
def store(typing: Any, array: Any, position: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, _WORDS), align=1)

    return types.void(array, position, value), emit


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, _I8)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])  # to read, soon, as data

    return types.void(array, position), emit


@intrinsic
def broadcast(typing: Any, array: Any, position: Any) -> Any:
    """Four bytes, repeated to fill a register."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeated(builder, builder.load(_address(context, builder, signature, args, _I32)))

    return _REGISTER(array, position), emit


@intrinsic
def multiply_add(typing: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Multiply bytes, and add each two neighbouring products to a 16-bit sum, which may wrap.

    The two products together must fit in 16 bits.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, _, features = context.codegen().magic_tuple()
        products = _avx2_products if "+avx2" in features else _portable_products
        total, left, right = (builder.bitcast(arg, _SHORTS) for arg in args)
        return builder.bitcast(builder.add(total, products(builder, left, right)), _WORDS)

    return _REGISTER(sums, unsigned, signed), emit


def _portable_products(builder: Any, left: Any, right: Any) -> Any:
    eight = _SHORTS([8] * _SHORTS.count)

    def upper(unsigned: Any, signed: Any) -> Any:
        return builder.mul(builder.lshr(unsigned, eight), builder.ashr(signed, eight))

    return builder.add(upper(left, right), upper(*(builder.shl(x, eight) for x in (left, right))))


def _avx2_products(builder: Any, left: Any, right: Any) -> Any:
    """The same in one instruction for each half, which LLVM does not find by itself."""
    count = _SHORTS.count // 2
    operand = ir.VectorType(_I8, 2 * count)
    signature = ir.FunctionType(ir.VectorType(_I16, count), [operand, operand])
    function = get_or_insert_function(builder.module, signature, "llvm.x86.avx2.pmadd.ub.sw")
    low, high = (
        builder.call(
            function, [builder.bitcast(_pick(builder, x, lanes), operand) for x in (left, right)]
        )
        for lanes in (range(count), range(count, 2 * count))
    )
    return _pick(builder, low, range(2 * count), high)


def _define(operation: Any, instruction: str) -> None:
    """An operator on two registers, or one that shifts each 64-bit word by a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if signature.args[1] != _REGISTER:
            right = _repeated(builder, context.cast(builder, right, signature.args[1], types.int64))
        return getattr(builder, instruction)(left, right)

    apply = intrinsic(lambda typing, a, b: (_REGISTER(a, b), emit))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == _REGISTER else None)


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")
