# The 240 fits behind Figures 3 to 8 and D.1.
notebook: bns/fit
grid:
  scenario: [single, two]
  alpha: [-0.5, -1, -1.5]
  n_events: [100, 500, 1000, 5000]
  seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
