"""The command line: `commands` are those of `dpppo`, and `program` is shared with the server and the worker."""
