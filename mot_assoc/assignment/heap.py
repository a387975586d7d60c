"""A binary min-heap in a preallocated record array. Equal keys leave in order of their items."""

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.compiling.kernel import in_place_kernel

HEAP_ENTRY = np.dtype([("key", "f8"), ("item", "i8")], align=True)


@in_place_kernel
def _precedes(key: float, item: int, other_key: float, other_item: int) -> bool:
    return (key < other_key) | ((key == other_key) & (item < other_item))


@in_place_kernel
def push(heap: Records, size: int, key: float, item: int) -> int:
    """Add an entry and return the new size."""
    hole = size
    while hole > 0:
        parent = heap[(hole - 1) >> 1]
        if not _precedes(key, item, parent.key, parent.item):
            break
        heap[hole] = parent
        hole = (hole - 1) >> 1
    heap[hole].key, heap[hole].item = key, item
    return size + 1


@in_place_kernel
def drop_first(heap: Records, size: int) -> int:
    """Remove `heap[0]` and return the new size."""
    size -= 1
    last = heap[size]
    hole, child = 0, 1
    while child < size:
        child += _precedes(heap[child + 1].key, heap[child + 1].item, heap[child].key, heap[child].item)
        if not _precedes(heap[child].key, heap[child].item, last.key, last.item):
            break
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    heap[hole] = last
    return size
