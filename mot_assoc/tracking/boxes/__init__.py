"""The stages for upright boxes. Keypoints and oriented boxes build on them."""
