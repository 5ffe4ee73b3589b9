"""Icons, themes and built-in examples."""
