"""Training of the models that `algorithms` runs. Needs the `train` extra."""
