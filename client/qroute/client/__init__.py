"""The clients. Their logic is written once, as flows; each runs them in its own way."""
