"""What every layer shares: the domain's records, errors, limits, settings, logs and timing."""
