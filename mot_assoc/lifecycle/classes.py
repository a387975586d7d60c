"""Which classes may share a track."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Ints, as_labels
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.errors import InputError, choose
from mot_assoc.lifecycle.votes import NO_CLASS

type Groups = tuple[tuple[int, ...], ...]


class ClassRules:
    """The checked settings `class_matching` and `class_groups`."""

    def __init__(self, matching: str, groups: Any) -> None:
        self._ignored = choose("class_matching", matching, {"soft": False, "strict": False, "ignore": True})
        try:
            self.groups: Groups = tuple(tuple(label.__index__() for label in group) for group in groups)
        except TypeError, AttributeError:
            raise InputError(
                f"class_groups must be lists of integers, like [[2, 7]]; got {groups!r}"
            ) from None
        self._group_of = {label: group[0] for group in self.groups for label in group}
        if not all(0 <= label < 2**63 for label in self._group_of):
            raise InputError(f"class_groups must hold classes from 0 to 2^63 - 1; got {groups!r}")
        if len(self._group_of) < sum(map(len, self.groups)):
            raise InputError(f"class_groups names a class twice: {groups!r}")

    def labels_and_groups(self, classes: ArrayLike, count: int) -> Ints:
        """Each detection's label, and then each one's group. NO_CLASS as a group goes with any other."""
        labels = groups = as_labels(classes, "classes", count)
        if self._ignored:
            groups = np.full(count, NO_CLASS)
        elif self._group_of:
            groups = np.array([self._group_of.get(label, label) for label in labels.tolist()], np.int64)
        return np.concatenate([labels, groups])


@in_place_kernel
def groups_agree(first: int, second: int) -> bool:
    return (first == second) | (first == NO_CLASS) | (second == NO_CLASS)
