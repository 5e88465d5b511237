"""Timings of this project, alone and beside its peers. See docs/performance.md."""
