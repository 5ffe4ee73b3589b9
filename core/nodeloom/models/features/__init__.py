"""Models that describe each node by features: its attributes (SGC), or its surroundings (roles)."""
