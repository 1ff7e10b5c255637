"""Trains a recurrent drafter for a model."""
