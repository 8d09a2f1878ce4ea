"""Files in folders. Inodes, mounts, links and letter case are known here alone."""
