"""The one training path: module, data module and Trainer."""
