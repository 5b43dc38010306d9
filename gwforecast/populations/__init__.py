"""Densities and draws: what is out there."""
