"""Many runs: making them, running them, and comparing them."""
