"""A grid becomes cases, a case becomes data, and predictions become a record."""
