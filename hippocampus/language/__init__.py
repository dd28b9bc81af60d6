"""Words, dates, names and grammar. Pure: no disk, clock or model."""
