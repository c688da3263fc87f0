"""Checked mode, which finds stray accesses and races in kernels. Only mode.py is loaded while it is off."""
