"""What every model shares: data, training and evaluation."""
