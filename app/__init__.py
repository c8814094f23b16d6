"""The front doors: the command line, the HTTP service and the export formats."""
