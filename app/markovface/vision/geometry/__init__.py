"""Points, boxes, similarity transforms and landmark schemes."""
