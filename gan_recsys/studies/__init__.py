"""Work that takes many runs: tuning, comparing models and reproducing the papers."""
