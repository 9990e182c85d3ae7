// run: k(long(1), char[5, -99], char(-99)) => char[0, -99]
kernel void k(long at, global char *bytes, char wanted) { bytes[0] = bytes[at] == wanted ? 0 : 7; }
