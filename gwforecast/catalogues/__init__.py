"""Mock measurements and users' files: what was seen."""
