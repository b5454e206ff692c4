"""The options of the commands, each declared once for Python and for the command line."""
