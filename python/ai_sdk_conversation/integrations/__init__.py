"""Adapters for agent frameworks and for the Vercel AI SDK. Import the one that you use."""
