"""The default model. Each file holds one concept, with how it is fitted and how it predicts."""
