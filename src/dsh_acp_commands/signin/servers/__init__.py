"""An OpenAI-compatible server of the user's own, such as Ollama, LM Studio, llama.cpp, vLLM or a gateway."""
