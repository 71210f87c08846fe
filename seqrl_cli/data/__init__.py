"""Tables and text, read once, in one way."""
