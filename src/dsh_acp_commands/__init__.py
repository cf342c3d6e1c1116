"""DeepSeek Harness in Zed and other ACP editors, with its slash commands."""

__version__ = "0.5.0"
