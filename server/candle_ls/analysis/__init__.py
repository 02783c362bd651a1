"""Which functions are entries, what they are bound to, and the record of each."""
