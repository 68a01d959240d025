"""Process infrastructure: the worker, scheduler, clock, cooldowns, logging and metrics."""
