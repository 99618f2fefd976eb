"""Results for people: terminal, Markdown, CSV, HTML, figures and LaTeX."""
