"""Ways in which the answer reaches an algorithm that is being tested."""
