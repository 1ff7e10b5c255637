"""Each module describes one part of today's public surface, in the lines of surface.txt."""
