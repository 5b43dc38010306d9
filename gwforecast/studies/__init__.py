"""Each study, from its settings to a result."""
