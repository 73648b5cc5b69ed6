# HiER+: HiER, with starts and goals that spread out as the agent improves (E2H-ISE).
extends: thesis_hier
curriculum: {mode: self-paced}
