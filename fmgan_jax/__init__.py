"""FMGAN: a filter-enhanced MLP generator against an MLP discriminator (Liu and Luo, Applied Sciences 13(13), 2023)."""
