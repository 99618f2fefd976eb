"""The ranking, the claims and the remarks, as blocks for a terminal, Markdown or a page."""
