// The tests compile the sources as one unit, with TTIROps.cpp first.
