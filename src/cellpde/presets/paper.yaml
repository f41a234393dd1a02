# The protocol of Lavery et al. (2026), arXiv:2604.18548, with the settings of the authors' code.
data:
  outline: rectangle  # the bins fill the whole field
loss:
  evidence: 0  # the likelihood only cross-checks the laws
model:
  density_width: 64
  diffusion_width: 4
  growth_width: 4
  rescale: false
trainer:
  max_epochs: 10000
  patience: 500
  improvement: 0.05
  steps_per_epoch: null
  batch_size: 38
  collocation: 100
  learning_rate: 0.001
  density_pace: 1
  betas: [0.9, 0.999]
symbolic:
  searches: 10
  iterations: 25
study:
  space:
    trainer.patience: [500, 1000, 2000]
    model.density_width: [16, 32, 64]
    model.diffusion_width: [2, 4, 8]
    model.growth_width: [2, 4, 8]
