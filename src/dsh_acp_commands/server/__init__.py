"""The ACP agent that an editor talks to."""
