"""Neural networks: the compiled dense one, and those in torch. Start reading at network.py."""
