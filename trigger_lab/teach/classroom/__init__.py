"""The progress files of a class, as a board, a report and polls."""
