"""Training. It needs the `train` extra, and nothing outside this package imports it."""
