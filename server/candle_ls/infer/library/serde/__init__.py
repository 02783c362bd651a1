"""serde and serde_json: a document is read through the user's types, as the derived code would read it."""
