"""The transcription service: an HTTP API, a queue and a library. docs/server.md describes it."""
