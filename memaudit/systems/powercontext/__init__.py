"""PowerContext."""
