"""How people and machines command a cell: the handshake with a PLC."""
