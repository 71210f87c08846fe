"""Each network maps a scaled context to (batch, horizon, targets, outputs). Start at textbook.py."""
