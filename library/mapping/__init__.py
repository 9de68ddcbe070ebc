"""`vmap`: takes Python values apart into the batches of one `fn.vmap`, and rebuilds its results."""
