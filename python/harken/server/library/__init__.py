"""What is kept: recordings, their transcripts and the index over them."""
