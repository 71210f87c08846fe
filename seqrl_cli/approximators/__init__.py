"""Functions with parameters, and ways to fit them."""
