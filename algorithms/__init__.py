"""Arrays and geometry in, frozen results out. No DICOM, sockets or global state."""
