"""A search that counts each residual component once and caches its count. It uses the forward-checking encoding."""
