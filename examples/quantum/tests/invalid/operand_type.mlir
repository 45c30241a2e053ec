// error: must be !quantum.qubit
%q = "quantum.alloc"() : () -> !quantum.qubit
%bit = "quantum.measure"(%q) <{basis = 2 : i32}> : (!quantum.qubit) -> i1
%0 = "quantum.h"(%bit) : (i1) -> !quantum.qubit
