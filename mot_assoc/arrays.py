"""Users' arrays, brought to the one form that the kernels are compiled for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mot_assoc.errors import InputError

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]
type Records = NDArray[Any]
type Record = Any  # one row of a structured array; kernels read its fields as attributes

_FLOAT = np.dtype(np.float64)


def record_fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    """Fields of one type for a record, from their names with spaces between."""
    return [(name, kind) for name in names.split()]


def as_array(values: Any, name: str) -> NDArray[Any]:
    """An array of real numbers, in whatever dtype they have."""
    try:
        array = np.asarray(_plain_tensor(values) if hasattr(values, "detach") else values)
        if array.dtype.kind == "O":
            array = array.astype(_FLOAT)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _plain_tensor(tensor: Any) -> Any:
    """NumPy takes no torch tensor that records gradients, and has no bfloat16."""
    tensor = tensor.detach()
    return tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor


def as_floats(values: Any, name: str) -> Floats:
    """A writable, C-ordered float64 array; `values` itself if it is one already."""
    if type(values) is np.ndarray and values.dtype is _FLOAT and values.flags.carray:
        return values
    return as_array(values, name).astype(_FLOAT, order="C")


def as_rows(values: Any, name: str, width: int) -> Floats:
    """An N x `width` float64 array. An empty list counts as no rows."""
    array = as_floats(values, name)
    if array.ndim == 2 and array.shape[1] == width:
        return array
    if array.ndim in (1, 2) and len(array) == 0:
        return array.reshape(0, width)
    raise InputError(f"{name} must have shape (N, {width}); got {array.shape}")


def as_vector(values: Any, name: str, count: int) -> Floats:
    """One float64 for each of `count` detections."""
    array = as_floats(values, name)
    return array if array.ndim == 1 and len(array) == count else _flattened(array, name, count)


def as_labels(values: Any, name: str, count: int) -> Ints:
    """One integer for each of `count` detections. Detectors often give them as floats.

    A value that is not finite becomes -1, no label, so that one broken row cannot stop a stream.
    """
    array = _flattened(as_array(values, name), name, count)
    if array.dtype.kind != "f":
        return array.astype(np.int64)
    with np.errstate(invalid="ignore"):
        labels = array.astype(np.int64)
    for row in (labels != array).nonzero()[0].tolist():
        if np.isfinite(array[row]):
            raise InputError(f"{name} must be whole numbers; row {row} is {array[row]}")
        labels[row] = -1
    return labels


def _flattened(array: NDArray[Any], name: str, count: int) -> NDArray[Any]:
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"{name} must have one value for each of the {count} rows; got shape {array.shape}")
    return array.reshape(count)


def as_number(value: Any, name: str) -> float:
    """A float that is not NaN."""
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name} must be a number; got {value!r}") from None
    if number != number:
        raise InputError(f"{name} is NaN")
    return number
