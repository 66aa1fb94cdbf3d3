"""CaNet as published: the two heads, the loss, the ECE, the ensemble and Algorithm 1."""
