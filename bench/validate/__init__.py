"""The command behind `./dev validate`."""
