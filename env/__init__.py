"""The world: actions, services, the scripted user and the episode record."""
