"""The part that needs no network: value = level + effects + error. Start at outlook.py."""
