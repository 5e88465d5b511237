"""Presets. Each file is loaded by path, as in `--config=configs/fmgan.py:ml1m`."""
