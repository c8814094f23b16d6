"""Arrays, compiled kernels, devices and workers."""
