from cell_core.photos import read_photo as read_photo
