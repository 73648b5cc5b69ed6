"""Networks and the rules that update them. They know batches, and nothing of their source."""
