# What keeps the arm from moving until a reset.
uint8 code  # See Code. OK: nothing does.
string message
