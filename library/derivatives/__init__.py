"""Tanoak's own API, such as `grad` and `move`, when compiled code calls it."""
