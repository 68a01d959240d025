"""Pictures of a scope's pond and of its wildlife album."""
