"""A session's hold on its thread in dsh: taking it, letting it go, and asking another window for it."""
