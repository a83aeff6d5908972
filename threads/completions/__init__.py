"""OpenAI's chat completions API, in which an agent is a model."""
