"""What is open, and the controllers that change it. No widgets."""
