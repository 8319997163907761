"""Comparing bone ages with reference readings: statistics, the report, and recalibration."""
