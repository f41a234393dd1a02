vars:
  - stage: PATH=".venv/bin:$PATH" cellpde stage

stages:
  bin:
    cmd: ${stage} bin
    deps: [data, src/cellpde/io]
    params:
      - conf/params.yaml: [data]
    outs: [results/binned]

  train:
    cmd: ${stage} train
    deps:
      - results/binned
      - src/cellpde/config.py
      - src/cellpde/presets
      - src/cellpde/physics
      - src/cellpde/likelihood
      - src/cellpde/binn
      - src/cellpde/estimate
    params:
      - conf/params.yaml: [preset, seed, evidence, model, loss, trainer]
    outs: [results/trained]

  symbolic:
    cmd: ${stage} symbolic
    deps: [results/trained, src/cellpde/symbolic]
    params:
      - conf/params.yaml: [symbolic]
    outs: [results/equations]

  evaluate:
    cmd: ${stage} evaluate
    deps: [results/binned, results/trained, results/equations, src/cellpde/analysis, src/cellpde/result.py]
    params:
      - conf/params.yaml: [preset, seed, control, data, evidence, model, loss, trainer, symbolic]
    outs: [results/result.json, results/plots]
    metrics: [results/metrics.json]

  report:
    cmd: ${stage} report
    deps: [results/result.json, src/cellpde/report]
    outs: [results/report]

plots:
  - results/plots/D.csv: {x: u, y: D, template: conf/by_well.json, title: "D (mm²/day)"}
  - results/plots/G.csv: {x: u, y: G, template: conf/by_well.json, title: "G (1/day)"}
  - results/plots/counts.csv: {x: t, y: symbolic, y_label: cells, template: conf/by_well.json, title: "Counts, solved forward"}
