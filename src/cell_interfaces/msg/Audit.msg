# What the simulated drivers made of the commands that they were sent since their start.
uint32 commands
uint32 unsafe
string[] reasons  # For the latest unsafe ones.
float64 slowed_at  # Simulated time at which a running trajectory was last cut short, s.
