"""Facts about the user's own database, shared by the audit and the gate. No data library."""
