"""The state guard: checks what each action writes, while the graph runs."""
