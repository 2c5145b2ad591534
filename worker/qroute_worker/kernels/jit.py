"""Turns an annotated function into a numba kernel.

A kernel is loaded from numba's disk cache, or else compiled, at its first call. An engine calls
`load_kernels` beforehand, so that no job waits for that. A kernel releases the GIL, so the
heartbeat continues while it runs. Its arguments are numbers, arrays and named tuples of those. An
array may be read-only, also inside a tuple, unless its annotation begins with `Mutable`.
"""

import functools
import hashlib
import pathlib
from collections.abc import Callable
from typing import Annotated, Any, cast, get_args

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, typeof_impl
from numpy.typing import NDArray

from qroute.graph import estimates, spatial


def declare_array(dtype: Any, *, is_mutable: bool = False) -> Any:
    """Return numba's type for a contiguous array of `dtype` with one dimension."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), 1, "C", readonly=not is_mutable)


type Floats = Annotated[NDArray[np.float64], declare_array(np.float64)]
type Bools = Annotated[NDArray[np.bool_], declare_array(np.bool_)]
type Int32s = Annotated[NDArray[np.int32], declare_array(np.int32)]
type Int64s = Annotated[NDArray[np.intp], declare_array(np.intp)]
type UInt16s = Annotated[NDArray[np.uint16], declare_array(np.uint16)]
type UInt32s = Annotated[NDArray[np.uint32], declare_array(np.uint32)]
"""For vertices and arcs. An unsigned index needs no test for a negative value."""
type UInt64s = Annotated[NDArray[np.uint64], declare_array(np.uint64)]

type MutableFloats = Annotated[NDArray[np.float64], declare_array(np.float64, is_mutable=True)]
type MutableInt32s = Annotated[NDArray[np.int32], declare_array(np.int32, is_mutable=True)]
type MutableInt64s = Annotated[NDArray[np.intp], declare_array(np.intp, is_mutable=True)]
type MutableUInt16s = Annotated[NDArray[np.uint16], declare_array(np.uint16, is_mutable=True)]
type MutableUInt32s = Annotated[NDArray[np.uint32], declare_array(np.uint32, is_mutable=True)]
type MutableUInt64s = Annotated[NDArray[np.uint64], declare_array(np.uint64, is_mutable=True)]

ONE, TWO, FOUR = np.uint64(1), np.uint64(2), np.uint64(4)
"""Unsigned constants, which keep a sum or a product of indices unsigned."""

_KERNELS: list[_Kernel] = []
_has_preloaded = False
_SCALAR_TYPES = {int: types.int64, float: types.float64, bool: types.boolean}


@functools.cache
def _resolve_type(hint: Any) -> Any:
    """Return numba's type for the annotation `hint`."""
    if not hasattr(hint, "_fields"):
        return _SCALAR_TYPES.get(hint) or get_args(hint.__value__)[1]
    declared_types = list(map(_resolve_type, hint.__annotations__.values()))

    # numba converts no field of a named tuple, so a writable array is typed as read-only up front.
    @typeof_impl.register(hint)  # type: ignore[untyped-decorator]
    def infer_type(value: Any, context: Any) -> Any:
        field_types = [typeof_impl(item, context) for item in value]
        for index, declared in enumerate(declared_types):
            if type(field_types[index]) is type(declared) is types.Array and not declared.mutable:
                field_types[index] = field_types[index].copy(readonly=True)
        return types.BaseTuple.from_types(field_types, hint)

    return types.BaseTuple.from_types(declared_types, hint)


class _Kernel:
    def __init__(self, compile_function: Callable[[], Any]) -> None:
        self._compile_function = compile_function
        self._loaded: Any = None
        _KERNELS.append(self)

    def load_function(self) -> Any:
        if self._loaded is None:
            with global_compiler_lock:
                self._loaded = self._loaded or self._compile_function()
        return self._loaded

    def __call__(self, *arguments: Any) -> Any:
        return (self._loaded or self.load_function())(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """The type that numba gives it in another kernel that calls it."""
        return numba.typeof(self.load_function())


def load_kernels() -> None:
    """Load or compile the kernels of every module that has been imported."""
    global _has_preloaded
    for each in _KERNELS:
        each.load_function()
    _has_preloaded = True


def has_preloaded() -> bool:
    """Return whether this process has called `load_kernels`, instead of loading each lazily."""
    return _has_preloaded


@functools.cache
def _compute_source_digest() -> str:
    """Return a digest of every source file whose code or constants are compiled into a kernel."""
    paths = sorted(pathlib.Path(__file__).parent.rglob("*.py"))
    paths += pathlib.Path(spatial.__file__), pathlib.Path(estimates.__file__)
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _compile_kernel(function: Callable[..., Any], options: dict[str, bool]) -> Any:
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    jit = functools.partial(
        numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    signature = tuple(map(_resolve_type, hints))
    try:
        dispatcher = jit(cache=True)(function)
        # numba's own stamp covers only the function's file, and not the files of what it calls.
        dispatcher._cache._cache_file._source_stamp = _compute_source_digest()
        dispatcher.compile(signature)
        dispatcher.disable_compile()
    except RuntimeError, OSError:  # No cache directory is writable, so each process compiles.
        dispatcher = jit(signature)(function)
    return dispatcher


def kernel[F: Callable[..., Any]](function: F, **options: bool) -> F:
    return cast(F, _Kernel(lambda: _compile_kernel(function, options)))


def noalloc_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel that allocates no array. It counts no references, so calls and slices are cheap."""
    return kernel(function, _nrt=False)


def unchecked[F: Callable[..., Any]](compiled: F) -> F:
    """Skip numba's check of a kernel's argument types, which can take longer than its work.

    Only Python may call the result, and only with contiguous arrays of the declared types.
    """

    def get_entry_point() -> Any:
        [overload] = cast(_Kernel, compiled).load_function().overloads.values()
        return overload.entry_point

    return cast(F, _Kernel(get_entry_point))


def inline[F: Callable[..., Any]](function: F) -> F:
    """A function that kernels call with any types. It must not allocate or return an array."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(F, numba.njit(forceinline=True, _nrt=False, **options)(function))


def inline_in_numba[F: Callable[..., Any]](function: F) -> F:
    """Like `inline`, without its restriction. numba inlines it, which compiles more slowly."""
    return cast(F, numba.njit(inline="always")(function))


def _build_prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.int64), generate_code


prefetch = intrinsic(_build_prefetch)
"""`prefetch(array, index)` starts to load an item, without waiting for it."""
