- id: ascendgen-diff
  name: generated operators are up to date and staged
  entry: ascendgen diff --staged
  language: python
  pass_filenames: false
  always_run: true

- id: ascendgen-keys
  name: no tiling key moves and no signature changes
  entry: ascendgen diff --against HEAD
  language: python
  pass_filenames: false
  always_run: true
