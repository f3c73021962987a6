"""The lines of `./dev bench features`, and their inputs."""
