"""What is learnt from the blend's out-of-fold errors."""
