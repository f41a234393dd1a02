"""What runs the steps: the pipeline, the DVC stages, workers, output folders and studies."""
