vars:
  # An experiment may run in a copy of the project: it takes the copy's code, and the environment of the original.
  - stage: PATH="$DVC_ROOT/.venv/bin:$PATH" PYTHONPATH="$PWD/src" cellpde stage

stages:  # a test derives the code that each one uses from its imports
  bin:
    cmd: ${stage} bin
    deps:
      - data
      - requirements.lock
      - src/cellpde/__init__.py
      - src/cellpde/cli
      - src/cellpde/config.py
      - src/cellpde/errors.py
      - src/cellpde/io
      - src/cellpde/presets
      - src/cellpde/records.py
      - src/cellpde/timing.py
      - src/cellpde/workflow
    params:
      - conf/params.yaml: [data]
    outs: [results/binned]

  train:
    cmd: ${stage} train
    deps:
      - results/binned
      - requirements.lock
      - src/cellpde/__init__.py
      - src/cellpde/binn
      - src/cellpde/cli
      - src/cellpde/config.py
      - src/cellpde/errors.py
      - src/cellpde/estimate
      - src/cellpde/io
      - src/cellpde/likelihood
      - src/cellpde/physics
      - src/cellpde/presets
      - src/cellpde/records.py
      - src/cellpde/timing.py
      - src/cellpde/workflow
    params:
      - conf/params.yaml: [preset, seed, populations, evidence, model, loss, trainer]
    outs: [results/trained]

  symbolic:
    cmd: ${stage} symbolic
    deps:
      - results/binned
      - results/trained
      - requirements.lock
      - src/cellpde/__init__.py
      - src/cellpde/binn
      - src/cellpde/cli
      - src/cellpde/config.py
      - src/cellpde/errors.py
      - src/cellpde/estimate
      - src/cellpde/io
      - src/cellpde/likelihood
      - src/cellpde/physics
      - src/cellpde/presets
      - src/cellpde/records.py
      - src/cellpde/symbolic
      - src/cellpde/timing.py
      - src/cellpde/workflow
    params:
      - conf/params.yaml: [preset, seed, symbolic]
    outs: [results/equations]

  evaluate:
    cmd: ${stage} evaluate
    deps: [results/binned, results/trained, results/equations, requirements.lock, src/cellpde]
    params:
      - conf/params.yaml: [preset, seed, control, data, populations, evidence, model, loss, trainer, symbolic, hypothesis]
    outs: [results/result.json, results/plots]
    metrics: [results/metrics.json]

  report:
    cmd: ${stage} report
    deps: [results/result.json, requirements.lock, src/cellpde]
    outs: [results/report]

plots:
  - results/plots/D.csv: {x: u, y: D, template: conf/by_well.json, title: "D (mm²/day)"}
  - results/plots/G.csv: {x: u, y: G, template: conf/by_well.json, title: "G (1/day)"}
  - results/plots/counts.csv: {x: t, y: symbolic, y_label: cells, template: conf/by_well.json, title: "Counts, solved forward"}
