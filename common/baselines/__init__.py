"""The models that FMGAN and MBSGAN are compared with, one to a file."""
