"""Row rules, evaluated in SQL for the audit and in Python for the gate."""
