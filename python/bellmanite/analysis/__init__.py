"""What a policy does: simulated, as distributions, and as the discount changes."""
