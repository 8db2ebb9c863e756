"""Draws a result as text, figures, tables and a page. It computes nothing."""
