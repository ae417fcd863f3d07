"""Persons, samples and their derived models in SQL."""
