"""Reading tables as people save them: a file becomes a sheet of text, and a sheet becomes runs."""
