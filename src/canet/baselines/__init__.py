"""The methods that the paper compares CaNet with."""
