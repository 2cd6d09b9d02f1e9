"""Templates that a body fills: their texts, their variables, and what is left unfilled."""
