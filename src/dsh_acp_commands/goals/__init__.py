"""What a goal must prove before it completes, and how much it may spend."""
