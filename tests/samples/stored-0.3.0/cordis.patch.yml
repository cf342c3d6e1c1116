# Your patch layer for this dsh profile, applied after every bundle layer:
# a top-level YAML array of loader patch entries (id-targeted config
# overrides, disables, and insert lists; `!!js` expressions allowed).
- id: llm-pi-ai
  config:
    providers:
      local:
        apiKeyEnv: ACP_LOCAL_F73B1F_API_KEY
        baseURL: http://127.0.0.1:38263/v1
        api: openai-completions
        streamIdleTimeoutMs: 3600000
        timeoutMs: 3600000
        compat:
          supportsStore: false
          supportsDeveloperRole: false
        models:
          - id: coder
            contextWindow: 32768
          - id: writer
            contextWindow: 32768
