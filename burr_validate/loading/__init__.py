"""Imports the user's files safely, in child processes, and checks the apps that they build."""
