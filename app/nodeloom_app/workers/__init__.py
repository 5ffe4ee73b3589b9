"""Work that runs off the GUI thread: on QThreads, and in helper processes."""
