"""The glue between Python and the C++ core."""
