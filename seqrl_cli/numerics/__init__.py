"""Small pieces that all trainers share."""
