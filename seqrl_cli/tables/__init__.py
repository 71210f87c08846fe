"""From bytes to typed columns, and back. Start reading at reading.py."""
