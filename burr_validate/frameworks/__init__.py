"""One folder a framework: live objects to the model. Private attributes are read only here."""
