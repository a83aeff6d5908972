"""A whole site in one file, from which either database can be filled."""
