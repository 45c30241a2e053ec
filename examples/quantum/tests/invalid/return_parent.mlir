// error: expects parent op 'quantum.func'
func.func @f() {
  quantum.return
}
