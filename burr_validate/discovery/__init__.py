"""Which files of a project build apps, judged without running them."""
