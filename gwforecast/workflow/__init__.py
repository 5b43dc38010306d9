"""The command line, the notebook runner and sweeps."""
