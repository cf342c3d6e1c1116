"""What /undo, /redo and /diff share. Not imported until one of them runs."""
