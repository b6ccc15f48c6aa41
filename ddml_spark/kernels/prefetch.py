"""A hint to the processor, for compiled loops that read memory at random."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ddml_spark.kernels.compiled import intrinsic


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line that lies `offset` values into the array. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_in_all_caches, is_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(instruction, [address, for_reading, keep_in_all_caches, is_data])

    return types.void(array, types.int64), generate
