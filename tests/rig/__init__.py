"""A scripted model, a raw ACP client and a throwaway home. Everything between client and model is real."""
