"""Plain values: the numbers, lists, dicts and arrays that stand for values of IR types."""
