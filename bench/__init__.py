"""The workloads, and the scripts that run studies and validation."""
