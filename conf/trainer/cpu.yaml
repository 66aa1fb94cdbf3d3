# Any other argument of Lightning's Trainer can be added: +trainer.gradient_clip_val=1
accelerator: cpu
devices: 1
max_epochs: null # 20
precision: null # 32-true, or 64-true
