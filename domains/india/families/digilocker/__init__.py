"""DigiLocker families."""
