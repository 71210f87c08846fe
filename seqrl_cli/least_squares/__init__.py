"""Least squares on a basis or a formula. Start at `fit_linear` in linear.py, which takes these steps:

1. bases/ makes the functions bₖ, and design.py evaluates them at the rows, as the matrix A.
2. factoring.py inverts the normal equations, and solver.py solves them for θ.
3. cross_validation.py gives the leave-one-out error, by which size_search.py picks a size.
"""
