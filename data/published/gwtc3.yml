paper: LIGO, Virgo and KAGRA
# The collaborations' power-law-plus-peak fit to GWTC-3 (arXiv:2111.03634): medians, and 90% intervals as claims.
medians: {alpha: 3.40, beta: 1.08, mu_g: 33.7, gamma: 2.73, local_rate: 17.3}
claims:
  alpha: {where: GWTC-3 fit, says: Slope of the heavier mass, at_least: 2.91, at_most: 3.99}
  beta: {where: GWTC-3 fit, says: Slope of the mass ratio, at_least: -0.25, at_most: 2.84}
  mu_g: {where: GWTC-3 fit, says: Mass of the peak, unit: Msun, at_least: 29.9, at_most: 36.0}
  gamma: {where: GWTC-3 fit, says: Slope of the rate in 1 + z, at_least: 0.86, at_most: 4.55}
  local_rate: {where: GWTC-3 fit, says: Merger rate today, unit: 1/Gpc³/yr, at_least: 10.6, at_most: 27.6}
