"""The wire-loop game: lead a loop along a bent wire without touching it (Bitter, 4.2 and 5)."""
