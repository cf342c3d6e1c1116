"""dsh's events as what the user sees. No I/O."""
