"""Likelihoods, samplers and diagnostics: what is learnt."""
