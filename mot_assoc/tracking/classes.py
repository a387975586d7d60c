"""Which classes may share a track."""

from mot_assoc.arrays import Record
from mot_assoc.kernel import in_place_kernel
from mot_assoc.lifecycle.votes import NO_CLASS


@in_place_kernel
def classes_agree(scene: Record, track: Record, group: int) -> bool:
    return bool(not scene.rules.strict_classes or group == track.group or NO_CLASS in (group, track.group))
