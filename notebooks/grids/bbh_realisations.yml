# Independent catalogues of the paper's largest size. Seed 0 is in bbh.yml, and bbh/weighing_table4 fits the smaller sizes.
notebook: bbh/fit
grid:
  seed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
parameters:
  n_events: 1659
