"""Random pipelines, and an oracle for them that follows docs/expressions.md and shares nothing with the plugin."""
