format: jb-book
root: book/index
parts:
  - caption: Neutron-star paper
    chapters:
      - file: notebooks/bns/table1_population
        title: "Table 1: two kinds of binary"
      - file: notebooks/bns/fig01_merger_rate
        title: "Fig. 1: when they merge"
      - file: notebooks/bns/fig02_detections
        title: "Fig. 2: detections"
      - file: notebooks/bns/fig03_slope
        title: "Fig. 3: slope of the delays"
      - file: notebooks/bns/fig04_longest_delay
        title: "Fig. 4: longest delay"
      - file: notebooks/bns/fig05_shortest_delay
        title: "Fig. 5: shortest delay"
      - file: notebooks/bns/fig06_bimodality
        title: "Fig. 6: two mass peaks"
      - file: notebooks/bns/fig07_redshifts
        title: "Fig. 7: redshifts"
      - file: notebooks/bns/fig08_distinction
        title: "Fig. 8: two populations"
      - file: notebooks/bns/figA1_light_pairs
        title: "Fig. A.1: light binaries"
      - file: notebooks/bns/figA2_heavy_pairs
        title: "Fig. A.2: heavy binaries"
      - file: notebooks/bns/figD1_masses
        title: "Fig. D.1: recovered masses"
  - caption: Black-hole paper
    chapters:
      - file: notebooks/bbh/table01_population
        title: "Table 1: the population"
      - file: notebooks/bbh/table02_detections
        title: "Table 2: the loudest mergers"
      - file: notebooks/bbh/table03_priors
        title: "Table 3: priors"
      - file: notebooks/bbh/table04_intervals
        title: "Table 4: intervals"
        sections:
          - file: notebooks/bbh/weighing_table4
          - file: notebooks/bbh/paper_route
      - file: notebooks/bbh/fig01_corner
        title: "Fig. 1: joint posterior"
      - file: notebooks/bbh/fig02_cosmology
        title: "Fig. 2: cosmology"
      - file: notebooks/bbh/fig03_masses
        title: "Fig. 3: mass distribution"
      - file: notebooks/bbh/fig04_degeneracies
        title: "Fig. 4: degeneracies"
      - file: notebooks/bbh/fig05_redshifts
        title: "Fig. 5: merger rate"
  - caption: Beyond the papers
    chapters:
      - file: notebooks/bns/beyond_the_paper
        title: Neutron stars with steep delays
        sections:
          - file: notebooks/bns/false_alarms
            title: False alarms
      - file: notebooks/bns/explorer
        title: "Explorer: delays"
      - file: notebooks/bbh/whole_year
        title: A whole year of black holes
      - file: notebooks/bbh/gwtc4
        title: The GWTC-4 population
      - file: notebooks/bbh/networks
        title: "Explorer: which network?"
      - file: notebooks/bbh/cosmology
        title: Dark energy and gravity
      - file: notebooks/bbh/wrong_model
        title: Masses that evolve
      - file: notebooks/bbh/spline
        title: Masses of unknown form
      - file: notebooks/bbh/first_stars
        title: First stars and primordial black holes
      - file: notebooks/bns/realistic_errors
        title: Neutron stars with realistic errors
      - file: notebooks/bns/third_population
        title: A third kind of neutron-star binary
      - file: notebooks/bns/joint_cosmology
        title: One cosmology from both studies
      - file: notebooks/fit/gwtc3
        title: "Real events: GWTC-3"
  - caption: Ask your own question
    chapters:
      - file: book/guide/install
      - file: notebooks/start_here
      - file: book/guide/rerun
        sections:
          - file: notebooks/bns/instant_forecast
            title: Instant neutron-star forecast
          - file: notebooks/bns/forecast
            title: Full neutron-star forecast
          - file: notebooks/bbh/instant_forecast
            title: Instant black-hole forecast
          - file: notebooks/bbh/forecast
            title: Full black-hole forecast
      - file: book/guide/sweep
      - file: book/guide/results
      - file: book/guide/files
        sections:
          - file: notebooks/fit/samples
            title: Fit posterior samples
      - file: book/guide/export
      - file: book/guide/detectors
      - file: book/guide/own_model
        sections:
          - file: notebooks/bbh/own_model
            title: A worked model
      - file: book/guide/own_page
      - file: book/guide/gpu
  - caption: Check our work
    chapters:
      - file: book/scorecard
      - file: book/choices/index
      - file: book/methods/index
      - file: book/methods/neutron_stars
        sections:
          - file: notebooks/bns/calibration
            title: Do the intervals hold?
          - file: notebooks/bns/paper_route
            title: The paper's own route
      - file: book/methods/black_holes
        sections:
          - file: notebooks/bbh/calibration
            title: Calibration of black-hole fits
      - file: book/methods/detectors
        title: S/N and measurement errors
        sections:
          - file: notebooks/bbh/event_errors
            title: One merger's errors
          - file: notebooks/bbh/error_calibration
          - file: notebooks/bbh/mock_errors
      - file: book/methods/sampler
      - file: book/methods/sample_average
      - file: book/methods/instant
        title: The Fisher forecast
  - caption: Reference
    chapters:
      - file: book/reference/glossary
      - file: book/reference/parameters
      - file: notebooks/bns/fit
      - file: notebooks/bbh/fit
      - file: book/reference/api
      - file: book/reference/api_pages
      - file: book/reference/benchmarks
      - file: book/guide/develop
      - file: book/reference/bibliography
