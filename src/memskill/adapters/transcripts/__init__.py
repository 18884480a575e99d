"""What the clients keep of past conversations, one module each. `sources.py` lists them."""
