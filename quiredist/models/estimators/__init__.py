"""Estimators and selectors for scikit-learn."""
