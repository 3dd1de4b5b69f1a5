"""The scheduler's filters, and the simulations made of them. No I/O."""
