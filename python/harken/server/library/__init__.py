"""The server's stored data: recordings, their transcripts and the search index."""
