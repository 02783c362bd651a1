- id: candle-ls
  name: candle-ls check
  description: Check the tensor keys and shapes of candle models
  entry: candle-ls check
  language: python
  # A change in one file can alter the keys of another, so the whole project is checked.
  pass_filenames: false
  files: \.(rs|json)$|(^|/)Cargo\.(toml|lock)$
