# The fits of bns/false_alarms: one true law of delays, fitted with two.
# The page also has seeds 0 to 2 with 50,000 events.
notebook: bns/fit
grid:
  seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
parameters:
  scenario: single
  fitted_scenario: two
  alpha: -1.5
  n_events: 5000
