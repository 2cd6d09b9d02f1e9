"""The parts of scripts/real_projects.py, which runs the command on other people's projects."""
