"""What a run may use: memory, threads and other machines."""
