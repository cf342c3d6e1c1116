# Your patch layer for this dsh profile, applied after every bundle layer:
# a top-level YAML array of loader patch entries (id-targeted config
# overrides, disables, and insert lists; `!!js` expressions allowed).
- id: llm-pi-ai
  config:
    providers:
      local:
        apiKeyEnv: ACP_LOCAL_283897_API_KEY
        api: openai-completions
        baseURL: http://127.0.0.1:45201/v1
        models:
          - id: small
          - id: big
