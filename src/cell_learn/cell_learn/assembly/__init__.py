"""Assembly by disassembly (Bitter, 4.4 and 7.2): take the part out, reverse that, clone it."""
