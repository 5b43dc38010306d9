# The first parts of the whole year.
notebook: bbh/fit
grid:
  observing_time: [0.1, 1]
parameters:
  snr_threshold: 12
