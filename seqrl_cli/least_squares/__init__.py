"""Bases, and the linear least-squares solver."""
