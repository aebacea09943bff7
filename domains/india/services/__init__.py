"""India's services. Each package here defines `SERVICE`."""
