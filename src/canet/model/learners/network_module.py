"""The LightningModule of the default model's network."""

from torch import Tensor
from torch.nn import functional

from canet.training.batches import Batch
from canet.training.candidates import Candidates


class HuberModule(Candidates):
    def losses(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        centre = outputs[:, 0]
        y = batch.y.expand_as(centre)
        return {"loss": functional.huber_loss(centre, y, reduction="none", delta=0.3)}
