"""The front ends that agents use."""
