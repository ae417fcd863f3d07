"""Decoding photos and turning pixels into gradient channels."""
