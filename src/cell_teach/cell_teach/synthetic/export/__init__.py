"""Generated pictures as a dataset in the forms that other programs read."""
