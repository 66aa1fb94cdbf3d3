"""What canet_deep puts before the default model's density, heads and calibration."""
