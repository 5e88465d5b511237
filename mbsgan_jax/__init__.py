"""MBSGAN: adversarial games in an interaction space and a social space, mapped from one base user space."""
