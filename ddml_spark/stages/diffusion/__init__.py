"""Diffusion over a corpus under the local, replicated and partitioned plans."""
