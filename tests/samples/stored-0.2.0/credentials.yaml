version: 1
refs:
  ACP_LOCAL_283897_API_KEY: sample-key
