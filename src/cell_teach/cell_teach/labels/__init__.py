"""Reading labelled photos, in the forms that labelling tools save."""
