"""India's scenario families, by service."""
