# One year at each threshold, for the whole-year page.
notebook: bbh/fit
grid:
  snr_threshold: [200, 80, 40, 12]
