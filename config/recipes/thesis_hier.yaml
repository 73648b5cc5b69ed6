# HiER: good episodes also go to a second buffer, which gives half of every batch.
extends: thesis_her
replay:
  hier:
    threshold: {mode: predefined, start: -50, end: -10, saturation: 0.8}
    share: {mode: fix, start: 0.5}
