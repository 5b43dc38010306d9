"""Every parameter of every notebook, declared once."""
