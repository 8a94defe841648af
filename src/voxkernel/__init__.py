"""Tell who is speaking, and which taught word was said."""
