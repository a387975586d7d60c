"""One configuration for each of KITTI's classes. The defaults are those for cars."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ClassSettings:
    """Odds are log odds that a detection is real; lengths are in metres."""

    object_size: tuple[float, float, float] = (4.0, 1.65, 1.5)
    velocity_drift: float = 2.5
    initial_speed_std: float = 10.0
    lidar_std: float = 0.25
    camera_relative_std: float = 0.08
    max_lost_seconds: float = 2.0
    min_hits: float = 2.0
    lidar_even_logit: float = 5.0  # the logit that means even odds, at no distance
    lidar_logit_per_metre: float = 0.06  # far objects have few points, and so low logits
    camera_even_odds: float = 0.0
    lidar_miss_odds: float = -1.0
    camera_miss_odds: float = -2.0
    support_memory: float = 0.6  # the share of a track's support that lasts to the next frame
    least_support: float = 0.0
    camera_share: float = 0.7  # of the reported image box, where both sensors saw the object
    outline_width: float = 1.0  # of the object in the image, as a share of its 3D box's outline
    vertical: float = 0.3
    gate: float = 0.9999
    coast: float = 0.0
    mo: float = 0.2
    oo: float = 10.0
    floor: float = -9
    cfloor: float = -9
    cap: float = 4.0
    camera_first: bool = False
    pd: float = 0.7
    scale: float = 1.0
    bias_gain: float = 0.3


_PEDESTRIAN = ClassSettings(
    object_size=(0.85, 0.65, 1.75), velocity_drift=1.0, initial_speed_std=2.0, lidar_std=0.15, lidar_even_logit=3.0, camera_share=0.9, outline_width=0.7
)
CLASSES = {
    "car": ClassSettings(),
    "pedestrian": _PEDESTRIAN,
    "cyclist": replace(_PEDESTRIAN, object_size=(1.75, 0.6, 1.75), initial_speed_std=5.0, outline_width=1.0),
}
