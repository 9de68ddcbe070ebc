"""Native derivatives of programs over structs and algebraic data types."""
