"""Tables: splitting files into cells, locating the table in them, and carrying out its recipe."""
