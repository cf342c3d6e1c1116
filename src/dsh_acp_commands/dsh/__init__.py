"""Starting dsh and talking to the plugin that we mount in it."""
