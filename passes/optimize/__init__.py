"""Optimisations of core form. They run before and after each round of differentiation."""
