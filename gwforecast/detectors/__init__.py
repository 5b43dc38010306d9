"""Noise curves, networks, S/N and Fisher matrices: what can be seen."""
