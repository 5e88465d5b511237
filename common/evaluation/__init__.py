"""Ranking, metrics, statistics and reports."""
