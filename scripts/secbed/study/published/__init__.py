"""The published results: measured once into small files, from which the page is made.

Read `page.Publication` first, then `archive.Archive`.
"""
