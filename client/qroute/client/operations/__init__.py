"""The public methods of both clients, written once as flows that either client's driver runs."""
