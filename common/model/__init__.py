"""The records that a model fills in, and the parts that several models share."""
