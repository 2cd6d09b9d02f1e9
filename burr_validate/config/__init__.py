"""The options of a check, and the settings that give them."""
