"""Agents, their tools and their middleware, teams of them, and the functional API."""
