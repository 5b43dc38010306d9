paper: other forecasts
# From the abstract of Tagliazucchi et al., arXiv:2602.17756. Accuracies are in per cent, and the last is a mean over redshift.
blinded_challenge: {n_events: 12000, H0: 10, Om0: 26, H(1.5): 2.4, H(0.7 to 1.8): 2.8}
# From the abstract of arXiv:2603.19377, which says "O(10^3)" events a year. Accuracies are in per cent: of H0, and
# the `best` of H(z), with the redshift that it is `at`.
neutron_star_sirens:
  n_events: 1000
  snr_threshold: 50
  networks:
    triangle: {H0: 12, best: 10, at: 0.23}
    two Ls: {H0: 11, best: 6, at: 0.28}
    triangle and CE: {H0: 9, best: 4, at: 0.37}
    two Ls and CE: {H0: 9, best: 3, at: 0.38}
