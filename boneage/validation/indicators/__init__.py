"""Bayesian error rates of age procedures that rest on maturity indicators, after Mostad and Tamsen.

`report.report_study` takes a study file to a report. `person`, `published` and `bone_age` hold the smaller jobs.
"""
