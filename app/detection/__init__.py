"""Finding face boxes."""
