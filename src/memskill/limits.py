"""How much memskill takes. Each is far above real use, and the manual states them."""

FILE_BYTES = 20_000_000
TEXT = 1_000_000  # characters in an entry's text
LINE = 1000  # characters in a title, a tag or a name
QUERY = 100_000  # characters
PROMPT = 64_000  # characters that a hook reads of one prompt or answer
FOLDER_DEPTH = 50
BRACKETS = 2000  # in one value of frontmatter
