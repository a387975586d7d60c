"""One configuration for each of KITTI's classes. The defaults are those for cars."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ClassSettings:
    """Odds are log odds that a detection is real; lengths are in metres."""

    object_size: tuple[float, float, float] = (4.0, 1.65, 1.5)
    speed: float | None = None  # in m/s, where the class is slower than the usual mover
    lidar_std: float = 0.3  # of a box's centre
    lidar_metric: str = "mahalanobis"
    camera_relative_std: float = 0.2  # large, since a camera's errors last and do not average out
    camera_even_logit: float = -3.0
    lidar_even_logit: float = 6.0  # the logit that means even odds, at no distance
    lidar_logit_per_metre: float = 0.11  # far objects have few points, and so low logits
    least_camera_score: float = 0.0
    camera_share: float = 0.65  # of the reported image box, where both sensors saw the object
    outline_width: float = 1.0  # of the object in the image, as a share of its 3D box's outline


_PEDESTRIAN = ClassSettings(
    object_size=(0.85, 0.65, 1.75),
    speed=2.0,
    lidar_std=0.12,
    lidar_metric="bev_iou",
    camera_relative_std=0.3,
    lidar_even_logit=5.0,
    camera_even_logit=0.0,
    lidar_logit_per_metre=0.06,
    least_camera_score=0.65,
    camera_share=0.6,
    outline_width=0.7,
)
CLASSES = {
    "car": ClassSettings(),
    "pedestrian": _PEDESTRIAN,
    "cyclist": replace(
        _PEDESTRIAN,
        object_size=(1.75, 0.6, 1.75),
        speed=5.0,
        outline_width=1.0,
    ),
}
