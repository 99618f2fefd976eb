"""Other libraries' models as emulators. Each module imports its own library, and no other."""
