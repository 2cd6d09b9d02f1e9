"""What a workflow is, in words that belong to no framework."""
