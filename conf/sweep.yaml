# The study of `make sweep`, laid over params.yaml.
study:
  sampler: tpe  # or grid
  objective: forecast_error  # or validation_loss
  space:  # any setting, with a list of values or a range such as {low: 0.005, high: 0.1, log: true}
    trainer.patience: [3, 6, 20]  # with the paper preset, [500, 1000, 2000]
    model.density_width: [16, 32, 64]
    model.diffusion_width: [2, 4, 8]
    model.growth_width: [2, 4, 8]
