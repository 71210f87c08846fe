"""Each module has a `solve`, which fits rows in one step and gives the model's state and its metrics."""
