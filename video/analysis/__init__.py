"""A file -> an `Analysis`: all that planning needs to know of it. This is the slow step, so it is cached."""
