"""Rust text to a small typed IR. The only importer of tree-sitter."""
