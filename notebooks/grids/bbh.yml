# The eight fits behind Table 4 and Figures 1 to 5: four nested catalogues under each measurement model.
notebook: bbh/table04_intervals
grid:
  measurement: [paper, consistent]
