"""`model.kind: auto`: several kinds of model compete by cross-validation. Start at contest.py."""
