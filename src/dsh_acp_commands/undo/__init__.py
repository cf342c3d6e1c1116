"""/undo, /redo and /diff, and the record behind them. Not imported until a tool or one of them runs."""
