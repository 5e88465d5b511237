"""The one reader of users' data: a source becomes a table, its columns get roles, and its cells get values."""
