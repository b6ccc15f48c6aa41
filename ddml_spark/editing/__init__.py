"""Putting accepted links into pages: the decisions, each style of link, and writing without harm."""
