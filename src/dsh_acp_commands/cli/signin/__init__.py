"""The ways to sign in, for `login`."""
