"""Checked mode, which finds stray accesses and races in kernels. The checks are loaded only when it is on."""
