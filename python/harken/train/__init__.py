"""Training. It needs the `train` extra, and only `harken train` imports it."""
