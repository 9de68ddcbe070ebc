"""Passes on whole arrays, which run on `linalg` and `tensor` ops before they become loops."""
