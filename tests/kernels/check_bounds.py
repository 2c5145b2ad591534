"""Asserts that bounds checks are on in each kind of kernel. Only `make test-bounds` runs it."""

import numpy as np
import pytest

from qroute_worker.kernels.jit import (
    Floats,
    inline,
    inline_in_numba,
    kernel,
    noalloc_kernel,
    unchecked,
)


@inline_in_numba
def get_inlined_item(values, index):
    return values[index]


@inline
def get_llvm_inlined_item(values, index):
    return values[index]


@kernel
def read_in_kernel(values: Floats, index: int) -> float:
    return values[index]


@noalloc_kernel
def read_in_noalloc_kernel(values: Floats, index: int) -> float:
    return values[index]


@noalloc_kernel
def read_in_inlined_function(values: Floats, index: int) -> float:
    return get_inlined_item(values, index)


@noalloc_kernel
def read_in_llvm_inlined_function(values: Floats, index: int) -> float:
    return get_llvm_inlined_item(values, np.uint64(index))


@unchecked
@noalloc_kernel
def read_in_unchecked_kernel(values: Floats, index: int) -> float:
    return values[index]


@pytest.mark.parametrize("name", [name for name in globals() if name.startswith("read_in_")])
def test_an_index_past_the_end_raises(name):
    read_item, values = globals()[name], np.arange(4.0)[:3]  # so that an unchecked read is harmless
    assert read_item(values, 2) == 2
    with pytest.raises(IndexError):
        read_item(values, 3)
