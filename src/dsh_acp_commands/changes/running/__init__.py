"""Which calls and jobs can write now. board.py knows those of every window, and own.py posts one thread's there."""
