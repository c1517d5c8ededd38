"""What is stored, in the forms that people get: Markdown, exports and pictures."""
