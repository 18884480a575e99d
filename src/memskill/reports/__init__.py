"""The results that a hook never needs, by feature. The others are in `results`."""
