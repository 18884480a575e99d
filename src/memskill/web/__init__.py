"""The local web page: a server on loopback, and the static files that it serves."""
