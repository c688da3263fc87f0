"""Draws the colliders.

A holdout has a depth in their layer, and no colour.
"""
