"""Domain-randomised images with exact labels (S2R-ObjDet and S2R-PosEst, Horváth 3 and 4)."""
