format: jb-book
root: book/index
parts:
  - caption: Findings
    chapters:
      - file: book/scorecard
  - caption: Black holes
    chapters:
      - file: notebooks/bbh/error_calibration
      - file: notebooks/bbh/event_errors
  - caption: User guide
    chapters:
      - file: book/guide/install
      - file: book/guide/rerun
      - file: book/guide/sweep
      - file: book/guide/gpu
      - file: book/guide/develop
  - caption: Reference
    chapters:
      - file: book/reference/parameters
      - file: book/reference/benchmarks
      - file: book/reference/api_sources
      - file: book/reference/api_catalogues
      - file: book/reference/api_inference
      - file: book/reference/api_pages
      - file: book/reference/bibliography
