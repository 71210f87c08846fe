"""Gymnasium environments: making them, playing them and scoring a policy."""
