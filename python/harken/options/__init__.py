"""The options of a transcription. They are declared in the core, in cpp/src/options/table.inc."""
