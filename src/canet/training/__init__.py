"""The one Trainer, and what every ensemble's LightningModule and DataModule are made of."""
