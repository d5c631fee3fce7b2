"""What tests share: loopback sites, projects on disk, and the command."""
