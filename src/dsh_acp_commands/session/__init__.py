"""One open thread."""
