"""Where things are kept, and how they get there safely: files, lock, history, settings, places."""
