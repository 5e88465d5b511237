"""Scripts that time other libraries. Each runs under its own Python, and prints a line of JSON last."""
