paper: bbh
source: Califano, De Martino & Vernieri, arXiv:2503.19061
# Each of the paper's numbers comes from one mock catalogue.
one_catalogue: true
# Median, and the distances up and down to the ends of the 68% interval, above each S/N.
table_4:
  Om0: {200: [0.48, 0.37, 0.20], 150: [0.26, 0.10, 0.10], 100: [0.31, 0.02, 0.07], 80: [0.31, 0.01, 0.03]}
  H0: {200: [64, 20, 30], 150: [63, 9, 20], 100: [69, 10, 5], 80: [66.4, 4.2, 4.2]}
  alpha: {200: [3.75, 0.25, 0.25], 150: [3.54, 0.16, 0.16], 100: [3.46, 0.12, 0.12], 80: [3.44, 0.08, 0.09]}
  beta: {200: [1.07, 0.19, 0.19], 150: [1.05, 0.10, 0.10], 100: [1.14, 0.09, 0.09], 80: [1.08, 0.16, 0.16]}
  mmin: {200: [5.70, 0.78, 1.30], 150: [5.08, 0.30, 0.24], 100: [4.68, 0.20, 0.23], 80: [5.15, 0.28, 0.20]}
  mmax: {200: [92, 10, 10], 150: [99.0, 7.9, 7.9], 100: [83.2, 3.1, 5.3], 80: [92.0, 2.9, 4.6]}
  mu_g: {200: [35.5, 3.4, 3.0], 150: [37.1, 2.3, 2.0], 100: [32.91, 0.89, 1.5], 80: [34.12, 0.56, 0.64]}
  sigma_g: {200: [4.3, 1.1, 2.2], 150: [4.03, 0.57, 0.99], 100: [3.19, 0.29, 0.38], 80: [3.89, 0.41, 0.49]}
  lambda_peak:
    {200: [0.065, 0.016, 0.043], 150: [0.036, 0.007, 0.011], 100: [0.044, 0.005, 0.008], 80: [0.029, 0.008, 0.008]}
  delta_m: {200: [5.5, 4.5, 5.6], 150: [5.2, 1.1, 1.1], 100: [5.2, 1.1, 1.2], 80: [5.52, 0.78, 1.00]}
  gamma: {200: [2.5, 1.6, 1.6], 150: [2.0, 1.2, 1.7], 100: [2.68, 0.65, 0.35], 80: [2.75, 0.39, 0.34]}
  kappa: {200: [4.5, 3.0, 1.6], 150: [2.99, 1.70, 0.87], 100: [2.52, 0.62, 1.4], 80: [2.40, 0.33, 0.46]}
  z_p: {200: [2.2, 1.3, 1.7], 150: [1.72, 0.58, 1.70], 100: [2.7, 2.1, 1.1], 80: [2.0, 1.2, 1.2]}
# An accuracy is half the 68% interval over the median. Where the paper gives a word for a number, `says` gives
# the word, and the bound is our reading of it.
claims:
  truth_within_68:
    where: §III
    says: The truth is "always" within the 68% interval; share of Table 4's own intervals that hold it
    at_least: 1
    our_reading: true
  Om0_gain:
    where: §III
    says: Factor by which the interval of Ωm narrows from S/N 200 to 80
    value: 10
  accuracy_H0_200: {where: §III, says: Accuracy of H0 above S/N 200, value: 39, unit: "%"}
  accuracy_H0_150: {where: §III, says: Accuracy of H0 above S/N 150, value: 23, unit: "%"}
  accuracy_H0_100: {where: §III, says: Accuracy of H0 above S/N 100, value: 10, unit: "%"}
  accuracy_H0_80: {where: §III, says: Accuracy of H0 above S/N 80, value: 6, unit: "%"}
  accuracy_Om0_200: {where: §III, says: Accuracy of Ωm above S/N 200, value: 59, unit: "%"}
  accuracy_Om0_80: {where: §III, says: Accuracy of Ωm above S/N 80, value: 13.5, unit: "%"}
  accuracy_alpha_200: {where: §III, says: Accuracy of α above S/N 200, value: 6.6, unit: "%"}
  accuracy_alpha_150: {where: §III, says: Accuracy of α above S/N 150, value: 4.5, unit: "%"}
  accuracy_alpha_100: {where: §III, says: Accuracy of α above S/N 100, value: 3.4, unit: "%"}
  accuracy_alpha_80: {where: §III, says: Accuracy of α above S/N 80, value: 2.6, unit: "%"}
  accuracy_beta_200: {where: §III, says: Accuracy of β above S/N 200, value: 18, unit: "%"}
  accuracy_beta_150: {where: §III, says: Accuracy of β above S/N 150, value: 9.5, unit: "%"}
  accuracy_beta_100: {where: §III, says: Accuracy of β above S/N 100, value: 7.9, unit: "%"}
  accuracy_beta_80: {where: §III, says: Accuracy of β above S/N 80, value: 14.8, unit: "%"}
  accuracy_mmin_200: {where: §III, says: Accuracy of the least mass above S/N 200, value: 18.2, unit: "%"}
  accuracy_mmin_150: {where: §III, says: Accuracy of the least mass above S/N 150, value: 5.3, unit: "%"}
  accuracy_mmin_100: {where: §III, says: Accuracy of the least mass above S/N 100, value: 4.7, unit: "%"}
  accuracy_mmin_80: {where: §III, says: Accuracy of the least mass above S/N 80, value: 4.6, unit: "%"}
  accuracy_mmax_200: {where: §III, says: Accuracy of the greatest mass above S/N 200, value: 10.8, unit: "%"}
  accuracy_mmax_150: {where: §III, says: Accuracy of the greatest mass above S/N 150, value: 7.9, unit: "%"}
  accuracy_mmax_100: {where: §III, says: Accuracy of the greatest mass above S/N 100, value: 5.2, unit: "%"}
  accuracy_mmax_80: {where: §III, says: Accuracy of the greatest mass above S/N 80, value: 4.0, unit: "%"}
  accuracy_mu_g_80: {where: §III, says: Accuracy of the peak's mass above S/N 80, value: 1.7, unit: "%"}
  accuracy_sigma_g_80: {where: §III, says: Accuracy of the peak's s.d. above S/N 80, value: 11.6, unit: "%"}
  accuracy_lambda_peak_200: {where: §III, says: Accuracy of the peak's share above S/N 200, value: 45, unit: "%"}
  accuracy_lambda_peak_80: {where: §III, says: Accuracy of the peak's share above S/N 80, value: 26, unit: "%"}
  accuracy_gamma_80: {where: §III, says: Accuracy of γ above S/N 80, value: 13, unit: "%"}
  accuracy_kappa_80: {where: §III, says: Accuracy of κ above S/N 80, value: 17, unit: "%"}
  accuracy_z_p_80: {where: §III, says: Accuracy of the rate's peak redshift above S/N 80, value: 50, unit: "%"}
  taper_degeneracy:
    where: §III, Fig. 1
    says: A higher least mass is "compensated" by a narrower taper; their correlation above S/N 80
    at_most: -0.5
    our_reading: true
  Om0_flat:
    where: §III, Fig. 2
    says: The posterior of Ωm is "almost uniform" above S/N 200; its s.d. over the prior's
    at_least: 0.8
    our_reading: true
  cosmology_degenerate:
    where: §III, Fig. 2
    says: H0 and Ωm have a "significant degeneracy" above S/N 100; size of their correlation
    at_least: 0.5
    our_reading: true
  cosmology_separate:
    where: §III, Fig. 2
    says: A threshold of 80 "breaks" that degeneracy; size of their correlation
    at_most: 0.5
    our_reading: true
  mass_band_narrows:
    where: §III, Fig. 3
    says: The band of p(m1) gets closer to the truth; how far its farther edge lies above S/N 80, over that above 200
    at_most: 1
    our_reading: true
  peak_found:
    where: Abstract, Fig. 3
    says: A year reconstructs the mass distribution's "features"; the peak's share over its s.d. above S/N 80
    at_least: 3
    our_reading: true
  masses_degenerate:
    where: §III, Fig. 4
    says: H0 is "degenerate" with the three mass scales above S/N 100; mean size of the correlations
    at_least: 0.5
    our_reading: true
  masses_less_degenerate:
    where: §III, Fig. 4
    says: Those correlations "reduce" at S/N 80; their mean size over that above S/N 100
    at_most: 1
    our_reading: true
  kappa_unmeasured:
    where: §III
    says: Events short of the rate's peak are "totally insensitive" to κ; its s.d. over the prior's above S/N 200, where κ is the slope beyond the peak
    at_least: 0.8
    our_reading: true
  rate_poorly_known:
    where: Abstract, Fig. 5
    says: The redshift distribution is "poorly constrained" above S/N 80, and "will need more observations"; accuracy of the rate at z = 3 over today's
    at_least: 20
    our_reading: true
    unit: "%"
  year_too_short:
    where: Abstract
    says: The redshift distribution "will need more observations" than a year; accuracy of the rate at z = 3 over today's, above S/N 12, a threshold that the paper does not use
    extension: true
    at_least: 20
    our_reading: true
    unit: "%"
