"""Curves to closed forms: search engines, templates and selection."""
