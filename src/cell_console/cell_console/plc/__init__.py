"""The handshake with a PLC, over Modbus TCP."""
