"""Builds the shipped models from face data sets."""
