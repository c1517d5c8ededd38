"""What differs between the database engines, one file for each."""
