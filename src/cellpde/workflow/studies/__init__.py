"""Hyperparameter studies: Optuna sweeps, and the paper's study of patience."""
