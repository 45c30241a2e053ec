// error: requires attribute 'angle'
%q = "quantum.alloc"() : () -> !quantum.qubit
%0 = "quantum.rx"(%q) : (!quantum.qubit) -> !quantum.qubit
