"""Files and devices: recordings in, images and masks out."""
