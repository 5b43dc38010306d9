# One year at each threshold, for the whole-year page.
notebook: bbh/fit
grid:
  snr_threshold: [80, 12]
