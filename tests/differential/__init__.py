"""Generated apps, their truth from the real framework, and `check` compared with that truth."""
