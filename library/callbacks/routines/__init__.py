"""Routines that are part call back and part compiled code."""
