"""A scope's pond: the blossoms that its games planted, its milestones and its wildlife."""
