"""ACP's requests and updates as types. No I/O."""
