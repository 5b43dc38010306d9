# Independent catalogues of the paper's largest size, for the page that weighs Table 4. Seed 0 is in bbh.yml.
notebook: bbh/fit
grid:
  seed: [1, 2, 3, 4, 5, 6, 7, 8, 9]
parameters:
  n_events: 1659
