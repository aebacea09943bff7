"""The worlds that come with Viveka. Each is written against `viveka.authoring` alone."""
