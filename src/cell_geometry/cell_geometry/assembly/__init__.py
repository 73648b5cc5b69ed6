"""A part and the fixture that it goes into: their clearance, and a learned way in."""
