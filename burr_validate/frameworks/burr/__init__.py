"""Reads Apache Burr builders, graphs and applications."""
