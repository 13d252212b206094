"""A user's own rig: diagnosis, calibration, recording and live use."""
