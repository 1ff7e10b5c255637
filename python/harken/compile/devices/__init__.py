"""Compiles the programs that devices other than the CPU run."""
