"""The markovface command."""
