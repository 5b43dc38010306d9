"""The Sphinx extension that puts the notebooks' results into the book's pages."""
