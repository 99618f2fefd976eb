"""What is particular to other libraries' models and designs. None of them is imported here."""
