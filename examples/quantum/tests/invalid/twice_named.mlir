// error: redefinition of symbol
quantum.func @f() {
  quantum.return
}
quantum.func @f() {
  quantum.return
}
