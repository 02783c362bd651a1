"""Cargo manifests, the module tree and name resolution."""
