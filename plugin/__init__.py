"""The node, its configuration, the command line and the web page."""
