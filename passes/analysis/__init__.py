"""Analyses of core form that several passes and the back end share."""
