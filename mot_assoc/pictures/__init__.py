"""What pixels say: how objects look, and how the camera moved."""
