"""Marshalling between Python and compiled code, and the walks over Python values."""
