"""Language tags, and the words, numbers and language of a text."""
