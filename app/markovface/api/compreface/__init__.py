"""CompreFace's REST API, as a thin layer over the same services."""
