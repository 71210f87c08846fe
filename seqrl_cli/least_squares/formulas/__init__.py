"""Least squares for a formula that need not be linear in its parameters. Start at fitting.py."""
