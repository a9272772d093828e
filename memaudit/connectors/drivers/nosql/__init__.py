"""Servers without SQL, presented as tables so that mappings and the guess work on them."""
