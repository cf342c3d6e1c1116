"""Keys, accounts, servers and their models; the default model; editing the patch file."""
