"""What a fit to real data gives: its tables, figures and files."""
