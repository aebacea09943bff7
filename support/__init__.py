"""What any program needs: errors, the terminal, signals, and the user's files and code."""
