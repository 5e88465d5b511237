"""The tables of docs/results.md: what they hold, how they are measured and how the page is written."""
