"""Cells with known laws. It shares no dynamics with the estimator."""
