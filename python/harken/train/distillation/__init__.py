"""Distils a model into one with a block encoder, or with fewer decoder layers."""
