"""From something that the agent said or did to the memories behind it."""
