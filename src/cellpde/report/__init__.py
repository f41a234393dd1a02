"""A result as people read it: text, tables, figures and the page."""
