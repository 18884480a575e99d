"""Finding what should last in what was typed or done."""
