"""The models of the two papers and what they work on: geometry, images, detection, shapes, pose and features."""
