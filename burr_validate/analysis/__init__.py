"""Facts about a workflow: computed once, on demand, and shared by the rules."""
