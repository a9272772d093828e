"""What all vector stores share: ids with JSON payloads, in collections."""
