"""Other programs' settings files, edited in place so that their comments and layout survive."""
