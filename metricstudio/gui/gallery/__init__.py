"""Rows of a data set as pictures: thumbnails, feature profiles and the neighbour grid."""
