"""Values and their algebras. All of it is pure: nothing here knows a frame, a call or a checkpoint."""
