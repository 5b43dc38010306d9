format: jb-book
root: book/index
parts:
  - caption: Findings
    chapters:
      - file: book/scorecard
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
      - file: book/reference/api
      - file: book/reference/benchmarks
      - file: book/reference/bibliography
