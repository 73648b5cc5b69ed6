"""Converting a joint trajectory for another arm. docs/retargeting.md is the guide."""
