paper: other forecasts
# From the abstract of Tagliazucchi et al., arXiv:2602.17756. Accuracies are in per cent, and the last is a mean over redshift.
blinded_challenge: {n_events: 12000, H0: 10, Om0: 26, H(1.5): 2.4, H(0.7 to 1.8): 2.8}
