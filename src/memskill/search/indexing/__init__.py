"""The index: what is known of the files, rebuilt from them at any time."""
