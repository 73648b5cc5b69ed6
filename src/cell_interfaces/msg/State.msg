string phase  # idle, checking, looking, reaching, gripping, carrying, turning, withdrawing or loading.
bool waiting  # In step mode: the phase begins once `step` is called.
string fault  # What is latched until reset; empty if nothing is.
uint8 fault_code
string holding  # The part that is between the fingers, if any.
uint8 code  # Of the last request; see Code.
string message
string bundle  # Where the running one was loaded from.
string[] parts  # Taught.
string[] occupied_targets  # Flat targets, and pockets such as tray/3.
