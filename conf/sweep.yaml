# The study of `make sweep`, laid over params.yaml.
study:
  sampler: tpe  # or grid
  objective: forecast_error  # or validation_loss
  space:  # any setting, with a list of values or a range such as {low: 0.005, high: 0.1, log: true}
    trainer.patience: [3, 5, 10]  # with the paper preset, [500, 1000, 2000]
    trainer.learning_rate: [0.01, 0.02, 0.04]
    model.diffusion_width: [4, 8, 16]
    model.growth_width: [4, 8, 16]
