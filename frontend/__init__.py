"""Python source to IR: `inference` gives a typed tree, and `lowering` turns that into ops."""
