"""One outside thing each: models, trackers, schedulers, clients and their files."""
