"""Learning on one arm from what another did, as in chapter 8 of Bitter (2025)."""
