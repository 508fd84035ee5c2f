"""The kernels' innermost steps, in generic LLVM vectors: one source for AVX-512, AVX2, SSE and NEON.

Arrays are C-ordered and indices are not checked. numba keys its cache on the file of the calling kernel,
so after a change here delete `__pycache__`.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from metricstudio.search.layout import CODE_TILE, GROUP, TILE

intrinsic: Any = extending.intrinsic  # callers leave out the first parameter, which numba supplies

_I16, _I32, _I64, _F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()


class _Emitter:
    """Vector operations for the body of one intrinsic. `arguments` are its arrays and scalars."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        self.builder = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        features = context.codegen().magic_tuple()[2].split(",")
        # The 32-bit lanes of a register, and how many queries' sums fit in the register file.
        self.lanes = 16 if "+avx512bw" in features else 8 if "+avx2" in features else 4
        self.queries = GROUP if self.lanes == 16 else GROUP // 2

    def length(self, array: Any, axis: int) -> Any:
        return self.builder.extract_value(array.shape, axis)

    def address(self, array: Any, *index: Any) -> Any:
        """The address of `array[index]`; missing trailing indices are 0."""
        offset = _I64(0)
        for axis in range(array.shape.type.count):
            at = index[axis] if axis < len(index) else 0
            offset = self.builder.mul(offset, self.length(array, axis))
            offset = self.builder.add(offset, _I64(at) if isinstance(at, int) else at)
        return self.builder.gep(array.data, [offset])

    def load(self, address: Any, kind: Any, offset: int = 0) -> Any:
        address = self.builder.gep(address, [_I64(offset)])
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()), align=1)

    def store(self, value: Any, address: Any, offset: int = 0) -> None:
        address = self.builder.gep(address, [_I64(offset)])
        self.builder.store(value, self.builder.bitcast(address, value.type.as_pointer()), align=1)

    def pick(self, vector: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(list(lanes)))

    def splat(self, value: Any, count: int) -> Any:
        single = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, _I32(0))
        return self.pick(single, [0] * count)

    def bit_mask(self, flags: Any) -> Any:
        return self.builder.bitcast(flags, ir.IntType(flags.type.count))

    def call(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), values)

    def pair_products(self, left: Any, right: Any) -> Any:
        """left[2i] right[2i] + left[2i+1] right[2i+1], from 16 to 32 bits: one instruction on x86."""
        count = left.type.count
        wide = ir.VectorType(_I32, count)
        products = self.builder.mul(self.builder.sext(left, wide), self.builder.sext(right, wide))
        return self.builder.add(
            self.pick(products, range(0, count, 2)), self.pick(products, range(1, count, 2))
        )


def _dot_products(emit: _Emitter, items: Any, queries: Any, pairs: Any, start: Any, cells: list) -> list:
    """`start` plus the integer dot products for each (query, first lane) of `cells`, summed in registers."""
    builder, shorts = emit.builder, ir.VectorType(_I16, 2 * emit.lanes)
    sums = [cgutils.alloca_once_value(builder, emit.splat(start, emit.lanes)) for _ in cells]
    with cgutils.for_range(builder, pairs) as loop:
        item_pairs = builder.gep(items, [builder.mul(loop.index, _I64(2 * TILE))])
        query_pairs = builder.gep(queries, [builder.mul(loop.index, _I64(2 * GROUP))])
        for total, (query, lane) in zip(sums, cells, strict=True):
            repeated = builder.bitcast(
                emit.splat(emit.load(query_pairs, _I32, 2 * query), emit.lanes), shorts
            )
            products = emit.pair_products(emit.load(item_pairs, shorts, 2 * lane), repeated)
            builder.store(builder.add(builder.load(total), products), total)
    return [builder.load(total) for total in sums]


@intrinsic
def score_tile(
    typing: Any,
    items: Any,
    item_terms: Any,
    tile: Any,
    queries: Any,
    query_terms: Any,
    group: Any,
    slack: Any,
    limits: Any,
    scores: Any,
) -> Any:
    """Score a tile of items against a group of queries; say whether any score is within its query's limit.

    score = half_norm[item] - step[query] * step[item] * (integer dot product + slack). `scores` is (GROUP, TILE).
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = _Emitter(context, builder, signature, values)
        items, item_terms, tile, queries, query_terms, group, slack, limits, scores = emit.arguments
        lanes, floats, fused = emit.lanes, ir.VectorType(_F32, emit.lanes), ("contract",)
        operands = emit.address(items, tile), emit.address(queries, group), emit.length(items, 1)
        terms, query_steps = emit.address(item_terms, tile), emit.address(query_terms, group)
        group_limits = emit.address(limits, builder.mul(group, _I64(GROUP)))
        within = ir.VectorType(ir.IntType(1), lanes)(None)
        for first_lane in range(0, TILE, 2 * lanes):
            for first in range(0, GROUP, emit.queries):
                cells = [(first + q, first_lane + half) for q in range(emit.queries) for half in (0, lanes)]
                sums = _dot_products(emit, *operands, builder.trunc(slack, _I32), cells)
                steps = {lane: emit.load(terms, floats, lane) for _, lane in cells[:2]}
                norms = {lane: emit.load(terms, floats, TILE + lane) for _, lane in cells[:2]}
                for total, (query, lane) in zip(sums, cells, strict=True):
                    dot = builder.fmul(builder.sitofp(total, floats), steps[lane])
                    dot = builder.fmul(
                        dot, emit.splat(emit.load(query_steps, _F32, query), lanes), flags=fused
                    )
                    score = builder.fsub(norms[lane], dot, flags=fused)
                    limit = emit.splat(emit.load(group_limits, _F32, query), lanes)
                    within = builder.or_(within, builder.fcmp_ordered("<=", score, limit))
                    emit.store(score, scores.data, query * TILE + lane)
        return builder.icmp_unsigned("!=", emit.bit_mask(within), ir.IntType(lanes)(0))

    index = types.int64
    return types.boolean(
        items, item_terms, index, queries, query_terms, index, index, limits, scores
    ), generate


@intrinsic
def at_most(typing: Any, table: Any, row: Any, limit: Any) -> Any:
    """A bit for each entry of `table[row]` up to `limit`: TILE float32 scores or CODE_TILE int16 distances."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = _Emitter(context, builder, signature, values)
        table, row, limit = emit.arguments
        count, compare = (
            (TILE, builder.fcmp_ordered) if limit.type == _F32 else (CODE_TILE, builder.icmp_signed)
        )
        entries = emit.load(emit.address(table, row), ir.VectorType(limit.type, count))
        return builder.zext(emit.bit_mask(compare("<=", entries, emit.splat(limit, count))), _I64)

    return types.int64(table, types.int64, table.dtype), generate


@intrinsic
def hamming_tile(typing: Any, tiles: Any, tile: Any, codes: Any, query: Any, distances: Any) -> Any:
    """Set `distances[tile]` to the bits by which each code of the tile differs from `codes[query]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = _Emitter(context, builder, signature, values)
        tiles, tile, codes, query, distances = emit.arguments
        words = ir.VectorType(_I16, CODE_TILE)
        total = cgutils.alloca_once_value(builder, words(None))
        first_word, code = emit.address(tiles, tile), emit.address(codes, query)
        with cgutils.for_range(builder, emit.length(codes, 1)) as loop:
            theirs = emit.load(builder.gep(first_word, [builder.mul(loop.index, _I64(CODE_TILE))]), words)
            mine = emit.splat(emit.load(builder.gep(code, [loop.index]), _I16), CODE_TILE)
            differing = emit.call(f"llvm.ctpop.v{CODE_TILE}i16", words, builder.xor(theirs, mine))
            builder.store(builder.add(builder.load(total), differing), total)
        emit.store(builder.load(total), emit.address(distances, tile))
        return context.get_dummy_value()

    return types.none(tiles, types.int64, codes, types.int64, distances), generate


@intrinsic
def prefetch(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """Ask for the cache line of `table[row, column]` ahead of its use."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = _Emitter(context, builder, signature, values)
        address = builder.bitcast(emit.address(*emit.arguments), cgutils.voidptr_t)
        emit.call("llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))  # read, keep, data
        return context.get_dummy_value()

    return types.none(table, types.int64, types.int64), generate


@intrinsic
def count_bits(typing: Any, mask: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """The position of the lowest set bit, of which there must be one."""
    return types.int64(types.int64), lambda context, builder, signature, values: builder.cttz(
        values[0], cgutils.true_bit
    )
