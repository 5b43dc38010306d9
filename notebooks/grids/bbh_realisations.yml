# Independent catalogues of the paper's largest size, for the page that weighs Table 4.
notebook: bbh/fit
grid:
  seed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
parameters:
  n_events: 1659
