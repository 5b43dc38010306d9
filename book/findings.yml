# The scorecard's findings. Each claim of data/published/ belongs to one, and must have its verdict or be
# inconclusive, or the book does not build. A finding that differs gives the anchor that shows its `cause`,
# if one is known. In `says` and `more`, {KEY.ours} and {KEY.claim.value} are a claim's numbers.
bns:
  - title: Two populations can be told apart
    verdict: reproduced
    says: >-
      500 events show two mass peaks, and 500 to 5,000 show two redshift distributions unless the delays are
      steep.
    more: >-
      Three claims need 95% of all catalogues to pass. Every one of ours does, but it takes more of them to show so
      high a share.
    claims: [bimodal_500, distinct_shallow, distinct_steep, heavy_better, dip_angle, two_components,
      bimodal_1000, distinct_fiducial]
  - title: The slope and the shortest delay
    verdict: reproduced
    says: >-
      A few thousand events measure the slope of the delays, unless it is as steep as −1.5, and the shortest delay
      to a few hundred Myr.
    claims: [slope_fiducial, slope_steep, shortest_width, longest_steep, steep_is_fixed_delay, slope_shallow]
  - title: The counts with two populations
    verdict: reproduced
    says: >-
      The yearly detections with two populations are the paper's, as are those with one population and steep delays.
    claims: [two_0, two_1, two_2, single_2, fast_share]
  - title: The longest delay
    verdict: differs
    says: >-
      5,000 events leave it uncertain by several Gyr, where the text says "a few Myr", and we know no cause.
    more: >-
      A change of 10 Myr [leaves no trace in the redshifts](../notebooks/bns/fig04_longest_delay.ipynb#could-a-few-myr-be-reached-at-all),
      so no better fit could reach it. We have not seen the paper's Figure 4, which may show what ours does.
    claims: [longest_shallow, longest_fiducial]
  - title: The counts with one population
    verdict: differs
    says: >-
      Ours are up to {{reported}}`bns/fig02_detections single_excess.0 .0%` higher, because the paper's are what
      one gets from the share that is detected with two populations.
    more: >-
      Long delays bring mergers closer, so more of them are detected, and fewer lie beyond redshift 2. The paper's
      share within that redshift is the mean of our cases, which run from
      {{reported}}`bns/fig02_detections within_z_2.min .1%` to {{reported}}`bns/fig02_detections within_z_2.max .1%`.
    cause: ../notebooks/bns/fig02_detections.ipynb#why-the-one-population-cases-part
    claims: [single_0, single_1, within_z_2]
  - title: A shortest delay of 100 Myr
    verdict: differs
    says: >-
      It shifts the redshifts by more than we would call "negligible", because a power law has much of its weight
      at its lower end.
    more: The bound is our reading of one word, and the paper's results do not rest on it.
    cause: ../notebooks/bns/fig01_merger_rate.ipynb#how-much-do-the-details-matter
    claims: [shortest_delay_negligible]
  - title: Steep delays take far more events
    verdict: extension
    says: >-
      At α = −1.5, two redshift distributions part in {{reported}}`bns/false_alarms told_apart.passing.0 d` of
      {{reported}}`bns/false_alarms told_apart.of.0 d` catalogues of 5,000 events, at a false-alarm rate under 5%, and in
      {{reported}}`bns/false_alarms told_apart.passing.2 d` of {{reported}}`bns/false_alarms told_apart.of.2 d` with 50,000, at
      {{reported}}`bns/false_alarms told_apart.rate_percent.2 .0f`%.
    more: >-
      The paper leaves this question open. Its $p_\mathrm{{dist}}$ is not a p-value, so we set the threshold with
      [catalogues that have one law of delays](../notebooks/bns/false_alarms.ipynb#at-a-5-rate-of-false-alarms). To rerun
      it: `gwforecast run bns/false_alarms`.
  - title: The mass laws
    verdict: cannot be tested
    says: We lack Table 1, so our population is a reconstruction of the paper's.
    claims: [table1_values, mass_ratio_similar]
bbh:
  - title: Masses are measured, and the rate poorly
    verdict: reproduced
    says: >-
      The mergers above S/N 80 find the peak in mass and measure the least mass, and leave the rate at high redshift
      poorly known.
    claims: [peak_found, accuracy_mmin_80, rate_poorly_known]
  - title: The smaller catalogues
    verdict: reproduced
    says: >-
      Above S/N 200 they say almost nothing of Ωm or κ, and above 100 H0 is tied to Ωm and to the masses.
    more: >-
      Two of these accuracies pass only just: that of H0 above S/N 150, and that of the greatest mass above 100. Nearly all our
      catalogues do a little worse than the paper's, and an unlucky five of them would say that it differs.
    claims: [Om0_flat, kappa_unmeasured, accuracy_H0_150, cosmology_degenerate, masses_degenerate, accuracy_alpha_200,
      accuracy_alpha_150, accuracy_mmax_150, accuracy_mmax_100]
  - title: Table 4's cosmology is narrower than ours
    verdict: differs
    says: >-
      Above S/N 80 we measure H0 to {accuracy_H0_80.ours:.0f}% and Ωm to {accuracy_Om0_80.ours:.0f}%, against
      {accuracy_H0_80.claim.value:g}% and {accuracy_Om0_80.claim.value:g}%, and the two stay degenerate; chains that stop early are
      a possible cause.
    more: >-
      Those intervals, and that of the peak's mass, which is tied to them, are
      [narrower than error-free events would give](../notebooks/bbh/weighing_table4.ipynb#where-table-4-is-narrower).
      So our mock errors are not the cause. On the paper's own route, nor are GWFish's derivative step, icarogw's cuts or noise in the
      selection function. Chains that start at the truth and stop early give such intervals in
      {{reported}}`bbh/paper_route causes.chains.passing d` of {{reported}}`bbh/paper_route causes.chains.runs d` runs. The paper does not say
      how long its chains ran, so that is not shown to be what happened.
    cause: ../notebooks/bbh/paper_route.ipynb#short-chains
    claims: [accuracy_H0_80, accuracy_H0_100, accuracy_Om0_80, Om0_gain, cosmology_separate, accuracy_mu_g_80]
  - title: Some of Table 4's other accuracies
    verdict: differs
    says: >-
      Above S/N 80 we measure both mass slopes, the peak's share and the rate's peak redshift better than the paper
      does, and above 100 and 150 the slope β less well; we know no cause.
    more: >-
      α differs only just, above S/N 80 and 100. For β and the peak's share, the paper's own
      [smaller catalogue does better](../notebooks/bbh/weighing_table4.ipynb#where-table-4-is-wider) than its largest.
    claims: [accuracy_z_p_80, accuracy_lambda_peak_80, accuracy_beta_80, accuracy_alpha_80, accuracy_alpha_100,
      accuracy_beta_100, accuracy_beta_150]
  - title: The number of mergers
    verdict: differs
    says: >-
      The stated rate gives about twice the paper's counts; one factor of
      {{reported}}`bbh/table02_detections rate_scale .2f` mends all four of Table 2, and we do not know where it arises.
    more: >-
      [At that lower rate](../notebooks/bbh/table02_detections.ipynb#at-a-lower-rate), Table 2's largest redshifts lie
      within our ranges, which are too wide to confirm them. The mass equations
      [as printed](../notebooks/bbh/table01_population.ipynb#the-equations-as-printed) do not give the factor. Every
      fit on this page has the paper's own counts, so nothing else here depends on it.
    claims: [mergers_per_year, events_200, events_150, events_100, events_80, max_redshift_200, max_redshift_150,
      max_redshift_100, max_redshift_80]
  - title: The truth is not always within 68%
    verdict: differs
    says: >-
      Table 4 itself holds it in {{reported}}`bbh/table04_intervals table_4_holds d` of
      {{reported}}`bbh/table04_intervals table_4_entries d` intervals, because a sound 68% interval must sometimes miss.
    more: >-
      Our unbiased fits hold it in {{reported}}`bbh/weighing_table4 coverage .0%`. The text and the table
      [disagree in a few other places](../notebooks/bbh/table04_intervals.ipynb#table-4-against-the-papers-text). Above
      S/N 80 the text gives Ωm to {{reported}}`bbh/table04_intervals Om0_accuracy.text g`%, and the table to
      {{reported}}`bbh/table04_intervals Om0_accuracy.accuracy .1f`%. We judge the text's numbers.
    cause: ../notebooks/bbh/table04_intervals.ipynb#beside-the-paper
    claims: [truth_within_68]
  - title: Claims within our scatter
    verdict: inconclusive
    says: >-
      Our catalogues vary too much to confirm or rule out the remaining accuracies, κ's among them, and three statements on the masses.
    claims: [accuracy_kappa_80, accuracy_gamma_80, accuracy_mmax_80, accuracy_sigma_g_80, accuracy_mmin_100,
      accuracy_mmin_150, accuracy_H0_200, accuracy_Om0_200, accuracy_beta_200, accuracy_mmin_200, accuracy_mmax_200,
      accuracy_lambda_peak_200, taper_degeneracy, masses_less_degenerate, mass_band_narrows]
  - title: The whole year measures the rate
    verdict: extension
    says: >-
      With the quiet mergers that the paper leaves out, one year gives the rate at z = 3 with an accuracy of
      {year_too_short.ours:.1f}%.
    more: This does not contradict the paper, whose conclusion holds at its own thresholds.
    claims: [year_too_short]
