"""What a check tells the user, as plain data and as plain text."""
