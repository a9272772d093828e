"""The shapes of rule, policy and suppression files."""
