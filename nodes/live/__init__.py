"""How a change travels from its commit to everyone who is watching."""
