# The settings of `dvc repro`. `cellpde settings` lists them all; write any of them inside its section.
preset: default  # or paper
seed: 0
control: null  # the condition that the others are compared with

data:  # how to read data/; what the files state needs no entry
  name_pattern: null  # for one file a frame, such as "PC3_{replicate}_{time}h.csv"
  length_unit: null  # um, mm or px
  time_unit: null  # s, min, h or day
  pixel_size: null
  frame_interval: null
  field: null  # such as 1410x1050
  bin_size: null
  columns: null
  outline: null  # rectangle, circle or an image; by default it is found
  plate_map: null  # such as data/map.csv; keep it in data/, where DVC notices when it changes

populations:  # where the data have several, which cells can become which
  switch: null  # such as G1:SG2M
  divide: null  # such as SG2M:G1

evidence:
  lag: true
model:
  diffusion_width: 8
  growth_width: 8
loss:
  gamma: 0.0
  bio: 0.0
trainer:
  splits: 5
symbolic:
  engine: operon
  max_size: 10
hypothesis:  # your own forms, such as r*(1 - u/1700)
  D: null
  G: null
