"""What summaries and facts cost."""
