"""Outlasts a model or a provider that misbehaves, and stops a model that gets nowhere.

The plugin's folder of the same name finds the faults. Every bound is in docs/limits.md.
"""
