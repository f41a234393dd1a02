# How to read the PC9 positions of Lavery et al. (2026), arXiv:2604.18548.
data:
  name_pattern: color_green_dose_0p0_ic_0p0_{replicate}_hours_{time}_plate_1.csv
  length_unit: um
  time_unit: h
  field: 1410x1050
