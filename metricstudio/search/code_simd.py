"""The kernels' innermost steps on binary codes, written with an `Emitter`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from metricstudio.search.emitter import F32, I16, I64, Emitter, intrinsic
from metricstudio.search.layout import CODE_TILE


@intrinsic
def hamming_tile(typing: Any, tiles: Any, tile: Any, codes: Any, query: Any, distances: Any, place: Any) -> Any:
    """Set `distances[place]` to the bits by which each code of the tile differs from `codes[query]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = Emitter(context, builder, signature, values)
        tiles, tile, codes, query, distances, place = emit.arguments
        words = ir.VectorType(I16, CODE_TILE)
        total = cgutils.alloca_once_value(builder, words(None))
        first_word, code = emit.address(tiles, tile), emit.address(codes, query)
        with cgutils.for_range(builder, emit.length(codes, 1)) as loop:
            theirs = emit.load(builder.gep(first_word, [builder.mul(loop.index, I64(CODE_TILE))]), words)
            mine = emit.splat(emit.load(builder.gep(code, [loop.index]), I16), CODE_TILE)
            differing = emit.call(f"llvm.ctpop.v{CODE_TILE}i16", words, builder.xor(theirs, mine))
            builder.store(builder.add(builder.load(total), differing), total)
        emit.store(builder.load(total), emit.address(distances, place))
        return context.get_dummy_value()

    return types.none(tiles, types.int64, codes, types.int64, distances, types.int64), generate


@intrinsic
def affinity_tile(
    typing: Any, tiles: Any, tile: Any, codes: Any, query: Any, costs: Any, starts: Any, roots: Any
) -> Any:
    """Set `roots[query, tile]` to the fourth root of the product, over axes, of 1 - the differing bits' costs.

    Axis a has the bits from starts[a] to starts[a + 1]. A negative product counts as 0.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = Emitter(context, builder, signature, values)
        tiles, tile, codes, query, costs, starts, roots = emit.arguments
        words, floats, doubles = (ir.VectorType(kind, CODE_TILE) for kind in (I16, F32, ir.DoubleType()))
        product = cgutils.alloca_once_value(builder, doubles([1.0] * CODE_TILE))
        with cgutils.for_range(builder, builder.sub(emit.length(starts, 0), I64(1))) as axis:
            factor = cgutils.alloca_once_value(builder, floats([1.0] * CODE_TILE))
            start, stop = (emit.load(emit.address(starts, axis.index), I64, at) for at in (0, 1))
            with cgutils.for_range(builder, stop, start=start) as bit:
                word, place = builder.lshr(bit.index, I64(4)), builder.and_(bit.index, I64(15))
                mine = emit.splat(builder.load(emit.address(codes, query, word)), CODE_TILE)
                differing = builder.xor(emit.load(emit.address(tiles, tile, word), words), mine)
                flag = emit.splat(builder.shl(I16(1), builder.trunc(place, I16)), CODE_TILE)
                differs = builder.icmp_unsigned("!=", builder.and_(differing, flag), words(None))
                before, cost = builder.load(factor), builder.load(emit.address(costs, bit.index))
                builder.store(
                    builder.select(differs, builder.fsub(before, emit.splat(cost, CODE_TILE)), before), factor
                )
            builder.store(builder.fmul(builder.load(product), builder.fpext(builder.load(factor), doubles)), product)
        root = builder.load(product)
        root = builder.select(builder.fcmp_ordered(">", root, doubles(None)), root, doubles(None))
        for _ in range(2):
            root = emit.call(f"llvm.sqrt.v{CODE_TILE}f64", doubles, root)
        emit.store(builder.fptrunc(root, floats), emit.address(roots, query, tile))
        return context.get_dummy_value()

    return types.none(tiles, types.int64, codes, types.int64, costs, starts, roots), generate
