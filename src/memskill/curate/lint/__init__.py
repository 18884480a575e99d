"""The checks of `lint`, and their fixes."""
