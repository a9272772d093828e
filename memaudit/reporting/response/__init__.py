"""The response report: the story of the incident that one plan answers."""
