"""The discriminator that corrects a generator's ranking, and its evidence."""
