"""What the torch trainers share."""
