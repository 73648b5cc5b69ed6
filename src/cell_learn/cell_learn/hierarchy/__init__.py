"""Hierarchical Actor-Critic (Levy et al., 2019) and its transfer, as in Bitter's 7.1."""
