# The fits of bns/beyond_the_paper.
notebook: bns/fit
grid:
  n_events: [5000, 20000, 50000]
  seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
parameters:
  scenario: two
  alpha: -1.5
