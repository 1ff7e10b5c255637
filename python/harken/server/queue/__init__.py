"""Jobs on DBOS: submitting them, doing them, and taking over those of a dead process."""
