"""The model record and the one loop that trains it."""
