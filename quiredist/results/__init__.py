"""What the commands return. Each result saves and loads itself."""
