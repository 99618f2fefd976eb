"""The report's figures. Nothing here imports pyplot, so the user's backend is never chosen."""
