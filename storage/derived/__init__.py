"""What is made from messages, and erased with them: the index, summaries and facts."""
