"""Calendars, and series on a grid. Start reading at reading.py."""
