"""Merging two versions of a vault by entry. It reads no disk, and gives the same whichever side is ours."""
