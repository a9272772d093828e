format: 1
name: gemini
home_markers: [.gemini/tmp]
credentials: [oauth_creds.json, mcp-oauth-tokens.json]
