"""Reading text: terms, keywords, dates, sections."""
