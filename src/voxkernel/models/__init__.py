"""The statistical models, free of audio and of policy."""
