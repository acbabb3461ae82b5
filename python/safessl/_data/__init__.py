"""Labels and rows as users hold them, read into the forms that the core takes."""
