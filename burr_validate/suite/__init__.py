"""The pytest plugin's work: watch a test suite, then check the apps that it built."""
