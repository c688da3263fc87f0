"""Checked mode, which finds stray accesses and races in kernels. The checks are loaded only when it is on.

It wraps a kernel's launch function. The kernel runs on copies of its buffers, so that slices and foreign memory have
ends of their own. Oclgrind is loaded as a driver, so a notebook needs no launcher.
"""
