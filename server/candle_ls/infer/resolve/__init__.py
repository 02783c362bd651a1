"""What types, members and paths stand for. None of it needs a frame."""
